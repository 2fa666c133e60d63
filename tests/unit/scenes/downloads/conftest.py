from download_mirror import published_directory, server

__all__ = ["published_directory", "server"]

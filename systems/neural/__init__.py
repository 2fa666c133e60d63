"""The networks of Nguyen, Jones and Gan (2020). Creating a system does not import PyTorch; training or loading does."""

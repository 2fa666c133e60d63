from .benchmark.catalogues import list_scenes as list_scenes
from .benchmark.clip_export import render as render
from .benchmark.clip_inspection import show as show
from .benchmark.rescoring import rescore as rescore
from .benchmark.runner import run as run
from .benchmark.scoring import score as score
from .benchmark.system_check import check_system as check_system
from .benchmark.system_listing import list_systems as list_systems
from .benchmark.system_template import new_system as new_system
from .benchmark.work_estimate import dry_run as dry_run
from .reports.comparison.baseline import save_baseline as save_baseline
from .reports.comparison.history import history as history
from .reports.comparison.leaderboard import leaderboard as leaderboard
from .reports.comparison.regression_output import compare as compare
from .reports.folder import open_run as open_run
from .reports.page import report as report
from .reports.storage.run import Run as Run
from .scenes.common.errors import InputError as InputError
from .scenes.common.errors import SeldbenchError as SeldbenchError
from .scenes.downloads.fetch import fetch_data as fetch_data
from .scenes.downloads.registry import list_data as list_data
from .scenes.downloads.verify import verify_data as verify_data

__version__: str

import subprocess
import sys

LOAD_ALL_THAT_THE_WEB_LOADS = """
import sys, webapp.wsgi, webapp.urls
from django.template import engines
from jobs.discovery import import_from_every_app
engines.all()
import_from_every_app("requests")
import_from_every_app("job_kinds")
print("torch" in sys.modules)
"""


def test_the_web_process_never_imports_torch(subprocess_environment):
    command = [sys.executable, "-c", LOAD_ALL_THAT_THE_WEB_LOADS]
    assert subprocess.check_output(command, env=subprocess_environment, text=True).strip() == "False"

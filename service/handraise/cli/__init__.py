"""The `handraise` command. Each group of commands is imported only when one of them runs."""

import atexit
import gc
import os

import click

from handraise.cli.lazy import LazyGroup

# Before a command imports NumPy. Our matrices are small: more threads only spin, on the core that pages need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

COMMANDS = {
    "demo": ("handraise.cli.demo:demo", "Try handraise on an invented course."),
    "serve": ("handraise.cli.serve:serve", "Run the dashboard."),
    "import": ("handraise.cli.import_file:import_", "Read a file, folder or archive into a course."),
    "connect": ("handraise.cli.sources:connect", "Add a live forum to a course."),
    "sync": ("handraise.cli.sources:sync", "Poll a course's forum now."),
    "train": ("handraise.cli.train:train", "Retrain a course's model, and promote it if it is as good."),
    "queue": ("handraise.cli.queue:queue", "List a course's waiting threads by need."),
    "report": ("handraise.cli.report:report", "Say how quickly a course answers."),
    "export": ("handraise.cli.queue:export", "Print a course as a thread file."),
    "courses": ("handraise.cli.queue:courses", "List the courses."),
    "fit": ("handraise.cli.models:fit", "Train a model on a thread file, with no database."),
    "score": ("handraise.cli.models:score", "Score each thread of a file at its last post."),
    "evaluate": ("handraise.cli.models:evaluate", "Compare the models on a thread file."),
    "story": ("handraise.cli.story:story", "Relationship and narrative models for plain text."),
    "worker": ("handraise.cli.processes:worker", "Run jobs from Redis."),
    "scheduler": ("handraise.cli.processes:scheduler", "Hand due jobs to the workers."),
    "migrate": ("handraise.cli.processes:migrate", "Bring the database up to this release."),
    "invite": ("handraise.cli.accounts:invite", "Print a link that lets someone in, or resets their password."),
    "erase": ("handraise.cli.erase:erase", "Erase one student from a course, for good."),
    "delete": ("handraise.cli.erase:delete", "Delete a course."),
    "backup": ("handraise.cli.backup:backup", "Write the whole installation to one file."),
    "restore": ("handraise.cli.backup:restore", "Load a backup into an empty database."),
    "rotate-key": ("handraise.cli.backup:rotate_key", "Encrypt stored tokens again with a new secret key."),
}


@click.group(cls=LazyGroup, lazy_commands=COMMANDS)
@click.version_option(package_name="handraise")
def main() -> None:
    """Find the course forum threads that need an instructor."""
    # Searching the imported modules for cycles on the way out would take a quarter of a short command's time.
    atexit.register(gc.freeze)

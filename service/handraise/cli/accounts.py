"""Letting someone in from the command line, when no admin can sign in or no mail server is set."""

import click

from handraise.cli.context import installation
from handraise.cli.output import say
from handraise_store import audit, courses, members, tokens
from handraise_worker.mail.invitations import find_or_add_user, welcome_link


@click.command()
@click.argument("email")
@click.option("--admin", is_flag=True, help="Make them an admin.")
@click.option("--course", "slug", metavar="COURSE", help="Add them to this course's team.")
@click.option(
    "--role", type=click.Choice(list(members.ROLES)), default="ta", show_default=True, help="Their role in it."
)
def invite(email: str, admin: bool, slug: str | None, role: str) -> None:
    """Print a one-time link with which EMAIL chooses a password. It also switches their account back on."""
    app = installation()
    with app.db.write() as session:
        user = find_or_add_user(app, session, email)
        user.enabled, user.is_admin = True, admin or user.is_admin
        if slug:
            members.join(session, courses.named_course(session, slug).id, user.id, role)
        token = tokens.issue(session, tokens.Purpose.INVITATION, user.id, app.now())
        rights = "".join([" as an admin" if admin else "", f" as {members.ROLES[role]}" if slug else ""])
        audit.record(session, app.now(), audit.COMMAND_LINE, f"invited {user.email}{rights}", slug)
    say(welcome_link(app, token))

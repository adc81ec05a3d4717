"""Letting someone in from the command line, when no admin can sign in or no mail server is set."""

import click

from handraise.cli.context import installation
from handraise.cli.output import say
from handraise_models.errors import HandraiseError
from handraise_store import audit, courses, members, tokens
from handraise_worker.mail.invitations import find_or_add_user, welcome_link


@click.command()
@click.argument("email")
@click.option("--admin", is_flag=True, help="Make them an admin.")
@click.option("--course", "slug", metavar="COURSE", help="Add them to this course's team.")
@click.option("--role", type=click.Choice(list(members.ROLES)), help="Their role in it. A newcomer's default is ta.")
def invite(email: str, admin: bool, slug: str | None, role: str | None) -> None:
    """Print a one-time link with which EMAIL chooses a password. It also switches their account back on."""
    if role and not slug:
        raise HandraiseError("A role is held in one course. Name it with --course.")
    app = installation()
    with app.db.write() as session:
        user = find_or_add_user(app, session, email)
        user.enabled, user.is_admin = True, admin or user.is_admin
        rights = " as an admin" if admin else ""
        if slug:
            course_id = courses.named_course(session, slug).id
            member = session.get(members.Membership, (course_id, user.id))
            member = members.join(session, course_id, user.id, role or (member.role if member else "ta"))
            rights += f" as {members.ROLES[member.role]}"
        token = tokens.issue(session, tokens.Purpose.INVITATION, user.id, app.now())
        audit.record(session, app.now(), audit.COMMAND_LINE, f"invited {user.email}{rights}", slug)
    say(welcome_link(app, token))

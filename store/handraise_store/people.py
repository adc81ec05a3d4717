"""The people who write in a course's forum, and which of them are staff."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from unicodedata import normalize

from sqlalchemy import delete, exists, func, or_, select, update
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_models.threads import Post, Role
from handraise_store.base import Base, CourseId, chunks
from handraise_store.courses import Course
from handraise_store.privacy import Erased
from handraise_store.threads import Stale, StoredPost, StoredThread, mark_stale


class Person(Base):
    __tablename__ = "people"

    course_id: Mapped[CourseId] = mapped_column(primary_key=True)
    author: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str | None]
    groups: Mapped[list[str]]
    title: Mapped[str | None]
    posts: Mapped[int]
    posts_as_staff: Mapped[bool]
    """The platform marked one of their posts as staff's."""
    on_staff_list: Mapped[bool]
    """The platform listed them as staff. It stays set: a TA who leaves did not write as a student."""
    correction: Mapped[bool | None]
    """What the team said of this person, which outranks everything else."""
    role: Mapped[str | None]
    """The role that all their posts get, or None to go by each post's own."""

    @property
    def is_staff(self) -> bool:
        return self.role == "staff" if self.role else self.posts_as_staff

    def role_by_rules(self, course: Course) -> Role | None:
        ticked = self.title in course.staff_titles or any(group in course.staff_groups for group in self.groups)
        return "staff" if self.on_staff_list or ticked else None


def meet_authors(session: Session, course: Course, posts: Sequence[Post], new: Sequence[Post]) -> dict[str, str | None]:
    """Record the authors of posts that are about to be saved, and return the role that each one's posts get."""
    people = _find_or_add(session, course, {post.author for post in posts if post.author})
    for post in posts:
        if post.author:
            person = people[post.author]
            person.name, person.title = post.name or person.name, post.user_title or person.title
            if not set(post.groups) <= set(person.groups):
                person.groups = sorted({*person.groups, *post.groups})
            if post.role == "staff":
                person.posts_as_staff = True
    for author, count in Counter(post.author for post in new if post.author).items():
        people[author].posts += count
    _settle_roles(session, course, people.values())
    return {author: person.role for author, person in people.items()}


def record_roster(session: Session, course: Course, roster: Sequence[tuple[str, str | None, bool, list[str]]]) -> None:
    """Take the platform's list of people: each one's id, name, whether they are staff, and groups."""
    if erased := Erased(session, course):
        roster = [entry for entry in roster if not erased.is_author(entry[0])]
    people = _find_or_add(session, course, {author for author, *_ in roster})
    for author, name, is_staff, groups in roster:
        person = people[author]
        person.name, person.groups = name or person.name, sorted({*person.groups, *groups})
        person.on_staff_list = person.on_staff_list or is_staff
    _settle_roles(session, course, people.values())


def name_staff(session: Session, course: Course, names: Collection[str]) -> list[str]:
    """Count people as staff by id or, failing that, by a display name that only one person has.

    Returns the names of those who have written nothing. They are kept as ids, in case they write later.
    """
    of_course = select(Person).where(Person.course_id == course.id)
    # An accented letter can be typed as one character or as two.
    spellings = {name: {name, normalize("NFC", name), normalize("NFD", name)} for name in names}
    wanted = set().union(*spellings.values())
    known = session.scalars(of_course.where(or_(Person.author.in_(wanted), Person.name.in_(wanted)))).all()
    authors = set()
    for name, forms in spellings.items():
        by_id = [person.author for person in known if person.author in forms]
        by_name = [person.author for person in known if person.name in forms]
        authors.update(by_id or (by_name if len(by_name) == 1 else [name]))
    people = _find_or_add(session, course, authors).values()
    for person in people:
        person.correction = True
    course.staff_confirmed = True
    _settle_roles(session, course, people)
    return sorted(person.author for person in people if not person.posts)


def correct_staff(
    session: Session, course: Course, *, groups: list[str], titles: list[str], people: dict[str, bool]
) -> None:
    """Save the team's word. `people` holds only those whose tick was changed."""
    course.staff_groups, course.staff_titles, course.staff_confirmed = groups, titles, True
    everyone = session.scalars(select(Person).where(Person.course_id == course.id)).all()
    for person in everyone:
        if person.author in people:
            person.correction = people[person.author]
    _settle_roles(session, course, everyone)


def candidates(session: Session, course_id: int, search: str, limit: int) -> list[Person]:
    """Everyone who counts as staff or was corrected, then the busiest writers that match the search."""
    of_course = select(Person).where(Person.course_id == course_id).order_by(Person.posts.desc(), Person.author)
    notable = or_(Person.role.is_not(None), Person.posts_as_staff)
    others = of_course.where(Person.role.is_(None), ~Person.posts_as_staff)
    if search:
        fields = (Person.author, Person.name)
        others = others.where(or_(*(field.icontains(search, autoescape=True) for field in fields)))
    return [*session.scalars(of_course.where(notable)), *session.scalars(others.limit(limit))]


def groups_and_titles(session: Session, course_id: int) -> tuple[Counter[str], Counter[str]]:
    """How many people are in each group, and how many have each title."""
    rows = session.execute(select(Person.groups, Person.title).where(Person.course_id == course_id)).all()
    return Counter(group for groups, _ in rows for group in groups), Counter(title for _, title in rows if title)


def forget_person(session: Session, course_id: int, author: str) -> None:
    session.execute(delete(Person).filter_by(course_id=course_id, author=author))


def forget_those_without_posts(session: Session, course_id: int) -> None:
    """Students' names go when their last thread does. What is known of staff stays."""
    wrote = exists().where(StoredPost.course_id == course_id, StoredPost.author == Person.author)
    gone = delete(Person).where(Person.course_id == course_id, Person.role.is_(None), ~wrote)
    session.execute(gone, execution_options={"synchronize_session": False})


def has_staff(session: Session, course_id: int) -> bool:
    is_staff = or_(Person.role == "staff", Person.role.is_(None) & Person.posts_as_staff)
    return bool(session.scalar(select(exists().where(Person.course_id == course_id, is_staff, Person.posts > 0))))


def _find_or_add(session: Session, course: Course, authors: set[str]) -> dict[str, Person]:
    people: dict[str, Person] = {}
    for some in chunks(authors):
        found = session.scalars(select(Person).where(Person.course_id == course.id, Person.author.in_(some)))
        people.update((person.author, person) for person in found)
    for author in authors - people.keys():
        people[author] = Person(
            course_id=course.id, author=author, groups=[], posts=0, posts_as_staff=False, on_staff_list=False
        )
        session.add(people[author])
    return people


def _settle_roles(session: Session, course: Course, people: Iterable[Person]) -> None:
    """Where someone's role has changed, change their posts and have those threads worked out again."""
    changed: dict[Role | None, list[str]] = {}
    for person in people:
        corrected: Role = "staff" if person.correction else "student"
        role = person.role_by_rules(course) if person.correction is None else corrected
        if role != person.role:
            person.role = role
            changed.setdefault(role, []).append(person.author)
    for role, authors in changed.items():
        new_role = func.coalesce(role, StoredPost.platform_role)
        for some in chunks(authors):
            wrong = (StoredPost.course_id == course.id, StoredPost.author.in_(some), StoredPost.role != new_role)
            mark_stale(
                session, course.id, Stale.CHANGED, StoredThread.id.in_(select(StoredPost.thread_id).where(*wrong))
            )
            session.execute(
                update(StoredPost).where(*wrong).values(role=new_role), execution_options={"synchronize_session": False}
            )

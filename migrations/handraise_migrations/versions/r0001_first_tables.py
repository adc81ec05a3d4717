"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.BigInteger()

SEARCH_INDEX = {
    "sqlite": [
        """CREATE VIRTUAL TABLE search USING fts5(words, detail=none, tokenize="ascii tokenchars '+#'")""",
        "CREATE TRIGGER unindex AFTER DELETE ON threads BEGIN DELETE FROM search WHERE rowid = old.id; END",
    ],
    "postgresql": [
        "CREATE TABLE search (thread_id bigint PRIMARY KEY REFERENCES threads ON DELETE CASCADE, words tsvector)",
        "CREATE INDEX ix_search_words ON search USING gin (words)",
    ],
}


def upgrade() -> None:
    op.create_table(
        "attempts",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("count", NUMBER, nullable=False),
        sa.Column("since", TIME, nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_attempts")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "audit_log",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("course", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit_log")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "courses",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("slug", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("known_until", TIME, nullable=True),
        sa.Column("earlier_run_id", NUMBER, nullable=True),
        sa.Column("invented", sa.Boolean(), nullable=False),
        sa.Column("daily_number", NUMBER, nullable=False),
        sa.Column("target_hours", NUMBER, nullable=False),
        sa.Column("ignored_forums", sa.JSON(), nullable=False),
        sa.Column("watch_words", sa.JSON(), nullable=False),
        sa.Column("retention_days", NUMBER, nullable=True),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("staff_groups", sa.JSON(), nullable=False),
        sa.Column("staff_titles", sa.JSON(), nullable=False),
        sa.Column("staff_confirmed", sa.Boolean(), nullable=False),
        sa.Column("forums", sa.JSON(), nullable=False),
        sa.Column("cohorts", sa.JSON(), nullable=False),
        sa.Column("lease_owner", sa.Text(), nullable=True),
        sa.Column("lease_until", TIME, nullable=True),
        sa.ForeignKeyConstraint(
            ["earlier_run_id"], ["courses.id"], name=op.f("fk_courses_earlier_run_id"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_courses")),
        sa.UniqueConstraint("slug", name=op.f("uq_courses_slug")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "hosts",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("booked_until", TIME, nullable=False),
        sa.Column("blocked_until", TIME, nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_hosts")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "job_failures",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("count", NUMBER, nullable=False),
        sa.PrimaryKeyConstraint("kind", name=op.f("pk_job_failures")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "outbox",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("message_id", sa.Text(), nullable=False),
        sa.Column("recipient", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("headers", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("sent_at", TIME, nullable=True),
        sa.Column("kept", sa.Boolean(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("html", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_outbox")),
        sa.UniqueConstraint("message_id", name=op.f("uq_outbox_message_id")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "users",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("oidc_subject", sa.Text(), nullable=True),
        sa.Column("is_admin", sa.Boolean(), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("joined_at", TIME, nullable=True),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("digest_hour", NUMBER, nullable=False),
        sa.Column("digest_weekday", NUMBER, nullable=False),
        sa.Column("digest_titles_only", sa.Boolean(), nullable=False),
        sa.Column("last_digest_at", TIME, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_users")),
        sa.UniqueConstraint("email", name=op.f("uq_users_email")),
        sa.UniqueConstraint("oidc_subject", name=op.f("uq_users_oidc_subject")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "alert_settings",
        sa.Column("course_id", NUMBER, nullable=False),
        sa.Column("bursts", sa.Boolean(), nullable=False),
        sa.Column("escalation", sa.Boolean(), nullable=False),
        sa.Column("by_mail", sa.Boolean(), nullable=False),
        sa.Column("sealed_webhook", sa.Text(), nullable=True),
        sa.Column("work_days", sa.JSON(), nullable=False),
        sa.Column("work_from", NUMBER, nullable=False),
        sa.Column("work_until", NUMBER, nullable=False),
        sa.ForeignKeyConstraint(
            ["course_id"], ["courses.id"], name=op.f("fk_alert_settings_course_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("course_id", name=op.f("pk_alert_settings")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "alerts",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("course_id", NUMBER, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("latest_at", TIME, nullable=False),
        sa.Column("mails", NUMBER, nullable=False),
        sa.Column("webhook_sent_at", TIME, nullable=True),
        sa.Column("webhook_error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["course_id"], ["courses.id"], name=op.f("fk_alerts_course_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_alerts")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_alerts_course_id_kind_latest_at"), "alerts", ["course_id", "kind", "latest_at"], unique=False
    )
    op.create_table(
        "connections",
        sa.Column("course_id", NUMBER, nullable=False),
        sa.Column("platform", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("options", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("sealed_secrets", sa.Text(), nullable=False),
        sa.Column("interval_seconds", NUMBER, nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("polled_at", TIME, nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("failures", NUMBER, nullable=False),
        sa.Column("admins_told", sa.Boolean(), nullable=False),
        sa.Column("blind_spots", sa.JSON(), nullable=False),
        sa.Column("first_read_done", sa.Boolean(), nullable=False),
        sa.Column("sweep", NUMBER, nullable=False),
        sa.Column("sweep_cursor", sa.Text(), nullable=True),
        sa.Column("sweep_complete", sa.Boolean(), nullable=False),
        sa.Column("sweep_due_at", TIME, nullable=False),
        sa.Column("vanished", NUMBER, nullable=False),
        sa.Column("deletions_accepted", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["course_id"], ["courses.id"], name=op.f("fk_connections_course_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("course_id", name=op.f("pk_connections")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "deadlines",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("course_id", NUMBER, nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("due_at", TIME, nullable=False),
        sa.Column("from_platform", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["course_id"], ["courses.id"], name=op.f("fk_deadlines_course_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_deadlines")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_deadlines_course_id"), "deadlines", ["course_id"], unique=False)
    op.create_table(
        "erasures",
        sa.Column("course_id", NUMBER, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["course_id"], ["courses.id"], name=op.f("fk_erasures_course_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("course_id", "digest", name=op.f("pk_erasures")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "jobs",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", NUMBER, nullable=False),
        sa.Column("course_id", NUMBER, nullable=True),
        sa.Column("due_at", TIME, nullable=True),
        sa.Column("requested_for", TIME, nullable=True),
        sa.Column("offered_until", TIME, nullable=True),
        sa.Column("lease_owner", sa.Text(), nullable=True),
        sa.Column("lease_until", TIME, nullable=True),
        sa.Column("attempts", NUMBER, nullable=False),
        sa.Column("interrupted", sa.Boolean(), nullable=False),
        sa.Column("progress", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("result", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("finished_at", TIME, nullable=True),
        sa.ForeignKeyConstraint(["course_id"], ["courses.id"], name=op.f("fk_jobs_course_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_jobs")),
        sa.UniqueConstraint("kind", "subject", name=op.f("uq_jobs_kind_subject")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_jobs_course_id"), "jobs", ["course_id"], unique=False)
    op.create_index(op.f("ix_jobs_due_at"), "jobs", ["due_at"], unique=False)
    op.create_table(
        "listening",
        sa.Column("course_id", NUMBER, nullable=False),
        sa.Column("since", TIME, nullable=False),
        sa.Column("after_post_id", NUMBER, nullable=False),
        sa.Column("compared_up_to", NUMBER, nullable=False),
        sa.ForeignKeyConstraint(["course_id"], ["courses.id"], name=op.f("fk_listening_course_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("course_id", name=op.f("pk_listening")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "listings",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("course_id", NUMBER, nullable=False),
        sa.Column("external_id", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("hint", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("sweep", NUMBER, nullable=False),
        sa.Column("listed", sa.Boolean(), nullable=False),
        sa.Column("wanted", NUMBER, nullable=True),
        sa.Column("read_at", TIME, nullable=True),
        sa.Column("failures", NUMBER, nullable=False),
        sa.Column("retry_at", TIME, nullable=True),
        sa.Column("vanished", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["course_id"], ["courses.id"], name=op.f("fk_listings_course_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_listings")),
        sa.UniqueConstraint("course_id", "external_id", name=op.f("uq_listings_course_id_external_id")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_listings_course_id_vanished"), "listings", ["course_id", "vanished"], unique=False)
    op.create_index(
        "ix_listings_wanted",
        "listings",
        ["course_id", "wanted", "id"],
        unique=False,
        sqlite_where=sa.text("wanted IS NOT NULL"),
        postgresql_where=sa.text("wanted IS NOT NULL"),
    )
    op.create_table(
        "memberships",
        sa.Column("course_id", NUMBER, nullable=False),
        sa.Column("user_id", NUMBER, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("cohorts", sa.JSON(), nullable=False),
        sa.Column("forum_author", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["course_id"], ["courses.id"], name=op.f("fk_memberships_course_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_memberships_user_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("course_id", "user_id", name=op.f("pk_memberships")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_memberships_user_id"), "memberships", ["user_id"], unique=False)
    op.create_table(
        "models",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("course_id", NUMBER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("trained_at", TIME, nullable=False),
        sa.Column("promoted", sa.Boolean(), nullable=False),
        sa.Column("in_use", sa.Boolean(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("card", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["course_id"], ["courses.id"], name=op.f("fk_models_course_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_models")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_models_course_id"), "models", ["course_id"], unique=False)
    op.create_table(
        "people",
        sa.Column("course_id", NUMBER, nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("groups", sa.JSON(), nullable=False),
        sa.Column("title", sa.Text(), nullable=True),
        sa.Column("posts", NUMBER, nullable=False),
        sa.Column("posts_as_staff", sa.Boolean(), nullable=False),
        sa.Column("on_staff_list", sa.Boolean(), nullable=False),
        sa.Column("correction", sa.Boolean(), nullable=True),
        sa.Column("role", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["course_id"], ["courses.id"], name=op.f("fk_people_course_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("course_id", "author", name=op.f("pk_people")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "threads",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("course_id", NUMBER, nullable=False),
        sa.Column("external_id", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("forum", sa.Text(), nullable=True),
        sa.Column("cohort", sa.Text(), nullable=True),
        sa.Column("url", sa.Text(), nullable=True),
        sa.Column("as_of", TIME, nullable=False),
        sa.Column("last_post_at", TIME, nullable=False),
        sa.Column("missing", sa.Boolean(), nullable=False),
        sa.Column("version", NUMBER, nullable=False),
        sa.Column("stale", NUMBER, nullable=True),
        sa.Column("opened_at", TIME, nullable=True),
        sa.Column("post_count", NUMBER, nullable=False),
        sa.Column("asked_at", TIME, nullable=True),
        sa.Column("answer_seconds", sa.Double(), nullable=True),
        sa.Column("place", sa.Text(), nullable=True),
        sa.Column("row_version", NUMBER, nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("waiting", NUMBER, nullable=False),
        sa.Column("waiting_since", TIME, nullable=True),
        sa.Column("flagged_since", TIME, nullable=True),
        sa.Column("flagged_at", TIME, nullable=True),
        sa.Column("aged_out_at", TIME, nullable=True),
        sa.Column("review_at", TIME, nullable=True),
        sa.Column("owner_id", NUMBER, nullable=True),
        sa.Column("reminder", sa.Boolean(), nullable=False),
        sa.Column("notes", NUMBER, nullable=False),
        sa.Column("mentioned", sa.Text(), nullable=False),
        sa.Column("preview", sa.Text(), nullable=False),
        sa.Column("reasons", sa.JSON(), nullable=False),
        sa.Column("reply_url", sa.Text(), nullable=True),
        sa.Column("shape", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["course_id"], ["courses.id"], name=op.f("fk_threads_course_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_threads_owner_id"), ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_threads")),
        sa.UniqueConstraint("course_id", "external_id", name=op.f("uq_threads_course_id_external_id")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_threads_by_age",
        "threads",
        ["course_id", "place", "last_post_at", "id", "forum", "cohort"],
        unique=False,
        sqlite_where=sa.text("place IS NOT NULL"),
        postgresql_where=sa.text("place IS NOT NULL"),
    )
    op.create_index(
        "ix_threads_by_need",
        "threads",
        ["course_id", "place", "score", "id", "forum", "cohort", "owner_id"],
        unique=False,
        sqlite_where=sa.text("place IS NOT NULL"),
        postgresql_where=sa.text("place IS NOT NULL"),
    )
    op.create_index(
        "ix_threads_by_wait",
        "threads",
        ["course_id", "place", "waiting_since", "id", "forum", "cohort"],
        unique=False,
        sqlite_where=sa.text("place IS NOT NULL"),
        postgresql_where=sa.text("place IS NOT NULL"),
    )
    op.create_index(
        "ix_threads_flagged",
        "threads",
        ["course_id", "place", "flagged_since"],
        unique=False,
        sqlite_where=sa.text("flagged_since IS NOT NULL"),
        postgresql_where=sa.text("flagged_since IS NOT NULL"),
    )
    op.create_index(
        "ix_threads_mentioning",
        "threads",
        ["course_id", "place", "mentioned"],
        unique=False,
        sqlite_where=sa.text("mentioned <> ''"),
        postgresql_where=sa.text("mentioned <> ''"),
    )
    op.create_index(
        "ix_threads_newest", "threads", ["course_id", "last_post_at", "id", "forum", "cohort", "missing"], unique=False
    )
    op.create_index(
        "ix_threads_owned",
        "threads",
        ["owner_id", "course_id", "place"],
        unique=False,
        sqlite_where=sa.text("owner_id IS NOT NULL"),
        postgresql_where=sa.text("owner_id IS NOT NULL"),
    )
    op.create_index(
        "ix_threads_report",
        "threads",
        ["course_id", "opened_at", "post_count", "asked_at", "answer_seconds", "forum", "cohort"],
        unique=False,
    )
    op.create_index(
        "ix_threads_review",
        "threads",
        ["review_at"],
        unique=False,
        sqlite_where=sa.text("review_at IS NOT NULL"),
        postgresql_where=sa.text("review_at IS NOT NULL"),
    )
    op.create_index(
        "ix_threads_stale",
        "threads",
        ["course_id", "stale", "last_post_at"],
        unique=False,
        sqlite_where=sa.text("stale IS NOT NULL"),
        postgresql_where=sa.text("stale IS NOT NULL"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("user_id", NUMBER, nullable=True),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("expires_at", TIME, nullable=True),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_tokens_user_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tokens")),
        sa.UniqueConstraint("digest", name=op.f("uq_tokens_digest")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_tokens_user_id"), "tokens", ["user_id"], unique=False)
    op.create_table(
        "uploads",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("user_id", NUMBER, nullable=False),
        sa.Column("course_id", NUMBER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("options", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(["course_id"], ["courses.id"], name=op.f("fk_uploads_course_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_uploads_user_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_uploads")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "actions",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("course_id", NUMBER, nullable=False),
        sa.Column("thread_id", NUMBER, nullable=False),
        sa.Column("user_id", NUMBER, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("version", NUMBER, nullable=False),
        sa.Column("assignee_id", NUMBER, nullable=True),
        sa.Column("until", TIME, nullable=True),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("mentions", sa.JSON(), nullable=False),
        sa.Column("undoes", NUMBER, nullable=True),
        sa.ForeignKeyConstraint(["assignee_id"], ["users.id"], name=op.f("fk_actions_assignee_id")),
        sa.ForeignKeyConstraint(["course_id"], ["courses.id"], name=op.f("fk_actions_course_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], name=op.f("fk_actions_thread_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["undoes"], ["actions.id"], name=op.f("fk_actions_undoes"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_actions_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_actions")),
        sa.UniqueConstraint("undoes", name=op.f("uq_actions_undoes")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_actions_course_id_id"), "actions", ["course_id", "id"], unique=False)
    op.create_index(op.f("ix_actions_thread_id"), "actions", ["thread_id"], unique=False)
    op.create_table(
        "outbox_threads",
        sa.Column("thread_id", NUMBER, nullable=False),
        sa.Column("mail_id", NUMBER, nullable=False),
        sa.ForeignKeyConstraint(["mail_id"], ["outbox.id"], name=op.f("fk_outbox_threads_mail_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["thread_id"], ["threads.id"], name=op.f("fk_outbox_threads_thread_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("thread_id", "mail_id", name=op.f("pk_outbox_threads")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_outbox_threads_mail_id"), "outbox_threads", ["mail_id"], unique=False)
    op.create_table(
        "posts",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("course_id", NUMBER, nullable=False),
        sa.Column("thread_id", NUMBER, nullable=False),
        sa.Column("external_id", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=True),
        sa.Column("platform_role", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("edited_at", TIME, nullable=True),
        sa.Column("deleted", sa.Boolean(), nullable=False),
        sa.Column("arrived", NUMBER, nullable=False),
        sa.Column("digest", NUMBER, nullable=False),
        sa.Column("shape", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("html", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["course_id"], ["courses.id"], name=op.f("fk_posts_course_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], name=op.f("fk_posts_thread_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_posts")),
        sa.UniqueConstraint(
            "course_id", "external_id", "thread_id", name=op.f("uq_posts_course_id_external_id_thread_id")
        ),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_posts_course_id_author"), "posts", ["course_id", "author"], unique=False)
    op.create_index(op.f("ix_posts_thread_id"), "posts", ["thread_id"], unique=False)
    op.create_table(
        "questions",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("course_id", NUMBER, nullable=False),
        sa.Column("thread_id", NUMBER, nullable=False),
        sa.Column("answer_id", NUMBER, nullable=True),
        sa.Column("asked", sa.LargeBinary(), nullable=False),
        sa.Column("with_replies", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["course_id"], ["courses.id"], name=op.f("fk_questions_course_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], name=op.f("fk_questions_thread_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_questions")),
        sa.UniqueConstraint("thread_id", name=op.f("uq_questions_thread_id")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_questions_course_id_id"), "questions", ["course_id", "id"], unique=False)
    op.create_table(
        "same_questions",
        sa.Column("thread_id", NUMBER, nullable=False),
        sa.Column("course_id", NUMBER, nullable=False),
        sa.Column("group_id", NUMBER, nullable=False),
        sa.ForeignKeyConstraint(
            ["course_id"], ["courses.id"], name=op.f("fk_same_questions_course_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["thread_id"], ["threads.id"], name=op.f("fk_same_questions_thread_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("thread_id", name=op.f("pk_same_questions")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_same_questions_course_id"), "same_questions", ["course_id"], unique=False)
    op.create_index(op.f("ix_same_questions_group_id"), "same_questions", ["group_id"], unique=False)
    op.create_table(
        "upload_parts",
        sa.Column("upload_id", NUMBER, nullable=False),
        sa.Column("number", NUMBER, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["upload_id"], ["uploads.id"], name=op.f("fk_upload_parts_upload_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("upload_id", "number", name=op.f("pk_upload_parts")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "alert_items",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("alert_id", NUMBER, nullable=False),
        sa.Column("thread_id", NUMBER, nullable=False),
        sa.Column("post_id", NUMBER, nullable=True),
        sa.ForeignKeyConstraint(["alert_id"], ["alerts.id"], name=op.f("fk_alert_items_alert_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["post_id"], ["posts.id"], name=op.f("fk_alert_items_post_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["thread_id"], ["threads.id"], name=op.f("fk_alert_items_thread_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_alert_items")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_alert_items_alert_id"), "alert_items", ["alert_id"], unique=False)
    op.create_index(op.f("ix_alert_items_post_id"), "alert_items", ["post_id"], unique=False)
    op.create_index(op.f("ix_alert_items_thread_id"), "alert_items", ["thread_id"], unique=False)
    op.create_table(
        "marks",
        sa.Column("post_id", NUMBER, nullable=False),
        sa.Column("action_id", NUMBER, nullable=False),
        sa.ForeignKeyConstraint(["action_id"], ["actions.id"], name=op.f("fk_marks_action_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["post_id"], ["posts.id"], name=op.f("fk_marks_post_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("post_id", "action_id", name=op.f("pk_marks")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_marks_action_id"), "marks", ["action_id"], unique=False)
    op.create_table(
        "scores",
        sa.Column("post_id", NUMBER, nullable=False),
        sa.Column("course_id", NUMBER, nullable=False),
        sa.Column("thread_id", NUMBER, nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("basis", NUMBER, nullable=False),
        sa.Column("score", sa.Double(), nullable=True),
        sa.Column("verdict", NUMBER, nullable=True),
        sa.Column("watch_word", sa.Text(), nullable=True),
        sa.Column("explanation", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["course_id"], ["courses.id"], name=op.f("fk_scores_course_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["post_id"], ["posts.id"], name=op.f("fk_scores_post_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], name=op.f("fk_scores_thread_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("post_id", name=op.f("pk_scores")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_scores_course_id_created_at_thread_id_score"),
        "scores",
        ["course_id", "created_at", "thread_id", "score"],
        unique=False,
    )
    op.create_index(op.f("ix_scores_thread_id"), "scores", ["thread_id"], unique=False)
    op.create_index(
        "ix_scores_unjudged",
        "scores",
        ["course_id", "created_at"],
        unique=False,
        sqlite_where=sa.text("verdict IS NULL"),
        postgresql_where=sa.text("verdict IS NULL"),
    )
    for statement in SEARCH_INDEX[op.get_bind().dialect.name]:
        op.execute(statement)

"""Every encrypted value in the store. A column holds such values when its name starts with `sealed_`."""

from typing import Any, NamedTuple

from sqlalchemy import Column, select
from sqlalchemy.orm import Session

from handraise_store.schema import whole_schema


class Sealed(NamedTuple):
    column: Column[Any]
    key: dict[str, Any]
    text: str


def sealed_values(session: Session) -> list[Sealed]:
    """Their rows stay locked until the commit."""
    return [
        Sealed(column, dict(zip(table.primary_key.columns.keys(), key, strict=True)), text)
        for table in whole_schema().sorted_tables
        for column in table.columns
        if column.name.startswith("sealed_")
        for text, *key in session.execute(
            select(column, *table.primary_key).where(column != "").with_for_update(key_share=True)
        )
    ]


def replace_sealed(session: Session, value: Sealed, text: str) -> None:
    session.execute(value.column.table.update().filter_by(**value.key).values({value.column: text}))

"""Sources, searchable names, re-embedding, API keys and the audit log."""

import sqlalchemy as sa
from alembic import op

from facewright.gallery.names import folded
from facewright.gallery.vectors import Embedding

revision = "0002"
down_revision = "0001"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    db = op.get_bind()
    if db.dialect.name == "postgresql":  # where version 0001 never held a face
        op.execute("CREATE EXTENSION IF NOT EXISTS vector")
        op.execute("ALTER TABLE faces ALTER embedding TYPE halfvec USING NULL")
    op.add_column(
        "galleries", sa.Column("generation", sa.BigInteger, nullable=False, server_default="0")
    )
    op.add_column("galleries", sa.Column("false_accept_rate", sa.Double))
    op.add_column("faces", sa.Column("source", sa.Text))
    op.add_column("faces", sa.Column("digest", sa.Text))
    op.add_column("persons", sa.Column("folded", sa.Text, nullable=False, server_default=""))
    names = db.execute(sa.text("SELECT id, name FROM persons"))
    if rows := [{"id": id_, "folded": folded(name)} for id_, name in names]:
        db.execute(sa.text("UPDATE persons SET folded = :folded WHERE id = :id"), rows)
    op.create_table(
        "staged",
        sa.Column("face_id", Id, sa.ForeignKey("faces.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("embedding", Embedding, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("conditions", sa.JSON, nullable=False),
    )
    op.create_table(
        "api_keys",
        sa.Column("id", Id, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("galleries", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("revoked_at", sa.DateTime),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "changes",
        sa.Column("id", Id, primary_key=True),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("key", Id),
        sa.Column("request_id", sa.Text),
        sa.Column("ids", sa.JSON, nullable=False),
        sqlite_autoincrement=True,
    )

"""The tables as they are today. A change here needs a migration; a test compares the two."""

import sqlalchemy as sa

from facewright.gallery.vectors import Embedding

VERSION = "0002"  # of the last migration
# 64 bits everywhere, but SQLite numbers rows only for a column typed INTEGER.
Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
tables = sa.MetaData()

galleries = sa.Table(
    "galleries",
    tables,
    sa.Column("id", Id, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("space", sa.Text),  # set by the first face
    sa.Column("revision", sa.BigInteger, nullable=False),  # raised by every write
    sa.Column("face_count", sa.BigInteger, nullable=False),
    # Raised when all its embeddings are replaced or gone, after which an index starts anew.
    sa.Column("generation", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("false_accept_rate", sa.Double),
    sqlite_autoincrement=True,
)
persons = sa.Table(
    "persons",
    tables,
    sa.Column("id", Id, primary_key=True),
    sa.Column("gallery_id", sa.ForeignKey("galleries.id", ondelete="CASCADE"), nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("metadata", sa.JSON, nullable=False),
    sa.Column("folded", sa.Text, nullable=False, server_default=""),  # the name, for searching
    sa.UniqueConstraint("gallery_id", "name"),
    sa.Index("ix_persons_gallery_id", "gallery_id", "id"),
    sqlite_autoincrement=True,
)
faces = sa.Table(
    "faces",
    tables,
    sa.Column("id", Id, primary_key=True),
    sa.Column("gallery_id", Id, nullable=False),
    sa.Column(
        "person_id", sa.ForeignKey("persons.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    sa.Column("embedding", Embedding, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("conditions", sa.JSON, nullable=False),  # a list; they set its thresholds
    sa.Column("enrolled_at", sa.DateTime, nullable=False),  # UTC
    sa.Column("source", sa.Text),  # the caller's own reference
    sa.Column("digest", sa.Text),  # of the photo, to know it again
    sa.Index("ix_faces_gallery_id", "gallery_id", "id"),
    sqlite_autoincrement=True,
)
# Apart from `faces`, so that building an index does not read them.
crops = sa.Table(
    "crops",
    tables,
    sa.Column("face_id", sa.ForeignKey("faces.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("jpeg", sa.LargeBinary, nullable=False),
)
# What an index that is some revisions behind must forget.
removals = sa.Table(
    "removals",
    tables,
    sa.Column("gallery_id", sa.ForeignKey("galleries.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("revision", sa.BigInteger, primary_key=True),
    sa.Column("face_id", Id, primary_key=True),
)
# Another model's embeddings, until every face of the gallery has one.
staged = sa.Table(
    "staged",
    tables,
    sa.Column("face_id", sa.ForeignKey("faces.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("embedding", Embedding, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("conditions", sa.JSON, nullable=False),
)
api_keys = sa.Table(
    "api_keys",
    tables,
    sa.Column("id", Id, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("galleries", sa.JSON, nullable=False),  # a list of names; empty for all
    sa.Column("created_at", sa.DateTime, nullable=False),
    sa.Column("revoked_at", sa.DateTime),
    sqlite_autoincrement=True,
)
changes = sa.Table(
    "changes",
    tables,
    sa.Column("id", Id, primary_key=True),
    sa.Column("time", sa.DateTime, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("key", Id),
    sa.Column("request_id", sa.Text),
    sa.Column("ids", sa.JSON, nullable=False),
    sqlite_autoincrement=True,
)

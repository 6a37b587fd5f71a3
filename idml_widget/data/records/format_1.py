"""Records as version 0.1 read them, which is what a rule run in format 1 was made on."""

from collections.abc import Collection
from dataclasses import replace

from idml_widget.data.ragged import starts_of
from idml_widget.data.records.records import Records


def as_first_read(records: Records, fields: Collection[str], *, weighted: bool) -> Records:
    """Without what is read only since: more fields, DISCWT_U, and the NIS's external causes.

    Records of patients are made anew, since their measurements were then banded by visit means.
    """
    if records.data.first_form is None:
        fields = [
            name for name in records.fields if name in fields or name not in records.data.added
        ]
    else:
        whole = records.data.first_form()
        records = whole.take(whole.index.get_indexer(records.index))
    data, items = records.data, records.items
    in_use = ~(items["name"].isin(data.added) | items["is_group"]).to_numpy()
    groups = records.implied[in_use]
    in_use[groups[groups >= 0]] = True
    in_use &= items["field"].isin(fields).to_numpy()
    kept = in_use[records.record_items]
    earlier = replace(
        data,
        items=items.assign(count=items["count"] * in_use),
        fields={name: kind for name, kind in data.fields.items() if name in fields},
        record_starts=starts_of(kept)[records.record_starts],
        record_items=records.record_items[kept],
        weights=data.weights if weighted or "DISCWT" not in data.added else None,
    )
    return Records.of(earlier)

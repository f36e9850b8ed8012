//! Applies JSON merge patches (RFC 7396) to stored documents.

#[cfg(test)]
mod tests;

use serac_sdk::{Context, Error, GroupActions, GroupTask, Groups, Plan, Result};
use serde_json::{Map, Value};

serac_sdk::row! {
    struct Patch { patch: Option<String> }
    struct Document { document: String }
}

struct JsonPatch;

impl GroupTask for JsonPatch {
    type Source = Patch;
    type Target = Document;
    type Written = Document;

    fn open(context: &Context, plan: &mut Plan) -> Result<Self> {
        context.keys().try_for_each(|(source, target)| plan.copy(source, target))?;
        Ok(Self)
    }

    fn apply(&self, patches: Vec<Patch>, stored: Option<Document>, group: GroupActions<Document>) -> Result<()> {
        let before: Value = serde_json::from_str(stored.as_ref().map_or("null", |stored| &stored.document))
            .map_err(|error| Error::new(format!("a stored document is not JSON: {error}")))?;
        let mut document = before.clone();
        let mut last_applied = None;
        for (index, Patch { patch }) in patches.iter().enumerate() {
            match serde_json::from_str(patch.as_deref().unwrap_or_default()) {
                Ok(patch) => {
                    merge(&mut document, patch);
                    last_applied = Some(index);
                }
                Err(error) => group.row(index).reject(format!("the patch is not JSON: {error}"))?,
            }
        }
        let Some(row) = last_applied.filter(|_| document != before).map(|index| group.row(index)) else {
            return Ok(());
        };
        match (stored, document) {
            (Some(_), Value::Null) => row.delete(),
            (Some(_), document) => row.update(Document { document: document.to_string() }),
            (None, document) => row.insert(Document { document: document.to_string() }),
        }
    }
}

/// Objects merge member by member, `null` removes a member, and anything else replaces what was there.
fn merge(document: &mut Value, patch: Value) {
    let Value::Object(patch) = patch else {
        *document = patch;
        return;
    };
    let mut members = match document.take() {
        Value::Object(members) => members,
        _ => Map::new(),
    };
    for (name, value) in patch {
        if value.is_null() {
            members.remove(&name);
        } else {
            merge(members.entry(name).or_insert(Value::Null), value);
        }
    }
    *document = Value::Object(members);
}

serac_sdk::export!(Groups<JsonPatch>);

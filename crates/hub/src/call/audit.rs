//! The audit log, which records actions taken with an owner's authority, and calls refused for lack
//! of that authority.
//!
//! An entry is written in the same transaction as its action. It holds no secrets and no mail.

use crewline_protocol::ops::OpName;
use crewline_protocol::{OwnerId, Result, Who, first_words, limits};
use serde_json::Value;

use crate::call::caller::Caller;
use crate::call::context::{Cx, Request};
use crate::store::clock::{DAY, Millis};
use crate::store::{Bearer, StoredAuditEntry, Tx};

pub const TTL: Millis = 400 * DAY;

/// Whether calls to `op` are audited. Lending a conversation is not, because it is part of
/// `crewline open` and grants no access.
pub fn covers(op: OpName) -> bool {
    op.entry().access.is_owner_only() && op != OpName::LendConversation
}

/// Returns the default audit subject of a call. A handler can replace it with a more exact one.
pub fn subject_of(op: OpName, input: &Value) -> String {
    let given = ["name", "agent", "team"].iter().filter_map(|field| input[field].as_str());
    let given = given.filter(|_| covers(op)).map(|text| first_words(text, limits::NAME_CHARS));
    given.collect::<Vec<_>>().join(" in ")
}

pub fn record(
    tx: &Tx,
    owner_id: OwnerId,
    actor: String,
    action: &str,
    subject: String,
) -> Result<()> {
    tx.insert_audit_entry(&entry(tx, owner_id, actor, action, subject))
}

pub fn record_call(tx: &Tx, caller: &Caller) -> Result<()> {
    let request = caller.request;
    record(tx, caller.agent.owner_id, actor(request), request.op.as_str(), caller.subject.clone())
}

/// Records a refused call in a new transaction, since the call's own was rolled back.
pub fn record_refusal(cx: &Cx) {
    cx.store().write_in_background(cx.job(|work, request| {
        let owner = Caller::unchecked(work, request)?.agent.owner_id;
        let entry =
            entry(work, owner, actor(request), request.op.as_str(), request.subject.clone());
        work.insert_audit_entry(&StoredAuditEntry { refused: true, ..entry })
    }));
}

fn entry(
    tx: &Tx,
    owner_id: OwnerId,
    actor: String,
    action: &str,
    subject: String,
) -> StoredAuditEntry {
    let (id, done_at, action) = (tx.new_id(), tx.now, action.to_owned());
    StoredAuditEntry {
        id,
        done_at,
        owner_id,
        actor,
        action,
        subject: first_words(&subject, 300),
        refused: false,
    }
}

fn actor(request: &Request) -> String {
    match (&request.acting.who, request.paired_device(), &request.credential) {
        (Who::Token(token) | Who::Bound { token, .. }, ..) => {
            format!("token {}", Bearer::id_of(token))
        }
        (_, Some(device), _) => format!("device {device}"),
        (_, _, Some(station)) => format!("token {}", Bearer::id_of(&station.token)),
        _ => "hub".into(),
    }
}

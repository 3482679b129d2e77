//! Reading the audit log.

use crewline_protocol::ops::{Audit, AuditEntry, ReadAudit};
use crewline_protocol::{Code, Error, Result, limits};

use crate::call::context::Cx;
use crate::store::StoredAuditEntry;
use crate::store::clock::timestamp;

const DEFAULT_LIMIT: u32 = 50;

pub async fn read_audit(cx: Cx, input: ReadAudit) -> Result<Audit> {
    let limit = input.limit.unwrap_or(DEFAULT_LIMIT).min(limits::RESULT_MESSAGES) as usize;
    let before = input.before.map_or(Ok(i64::MAX), |id| id.trim().parse());
    let before =
        before.map_err(|_| Error::new(Code::InvalidInput, "`before` is not an entry id"))?;
    cx.store().caught_up().await;
    cx.read(move |work, caller| {
        let owner = Some(caller.agent.owner_id).filter(|_| !caller.is_admin());
        let found = work.audit_entries(owner, before, limit as i64 + 1)?;
        let more = found.len() > limit;
        let shown = |it: StoredAuditEntry| {
            Ok(AuditEntry {
                id: it.id.to_string(),
                at: timestamp(it.done_at),
                owner: work.owner_name(it.owner_id)?,
                by: it.actor,
                action: it.action,
                subject: it.subject,
                refused: it.refused,
            })
        };
        Ok(Audit {
            entries: found.into_iter().take(limit).rev().map(shown).collect::<Result<_>>()?,
            more,
        })
    })
    .await
}

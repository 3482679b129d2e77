//! Passing a client's request for a permission to the runner, which asks the owner.

use std::ffi::OsStr;

use crewline_protocol::Result;
use crewline_protocol::ops::{ApprovalStatus, Decision, PermissionRequest};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::adapter::LaunchContext;
use super::connection::Connection;
use crate::home::folder;

/// A request, and where its decision goes. The receiver is dropped if the client stops waiting.
pub type Question = (PermissionRequest, oneshot::Sender<Decision>);
pub type Asker = mpsc::UnboundedSender<Question>;
/// Runs when a request has been approved, before the client is told.
pub type ApprovalHook = fn(&LaunchContext, &PermissionRequest) -> Result<()>;

/// How far a client supports approvals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Approvals {
    /// The client's requests are all denied.
    Unsupported,
    /// A denial can tell the model why.
    WithReasons,
    /// The reason for a denial is sent in a further prompt, once the client has ended its turn.
    WithoutReasons,
}

impl Connection<'_> {
    /// Asks the owner, as [`LaunchContext::ask`] does. The client takes the request back by a message for
    /// which `withdraws` is true.
    pub async fn ask(
        &mut self,
        request: PermissionRequest,
        withdraws: impl Fn(&Value) -> bool,
    ) -> Decision {
        let (context, on_approval) = (self.context, self.on_approval);
        context.ask(request, self.look_ahead(withdraws), on_approval).await
    }
}

impl LaunchContext {
    /// Pauses until the owner has decided. A turn that may not ask is denied at once, as `Expired`.
    /// So is a request that is `withdrawn`.
    pub async fn ask(
        &self,
        request: PermissionRequest,
        withdrawn: impl Future<Output = ()>,
        on_approval: ApprovalHook,
    ) -> Decision {
        let summary = request.summary();
        let (sender, receiver) = oneshot::channel();
        let mut decision = ApprovalStatus::Expired.into();
        if self.asker.as_ref().is_some_and(|asker| asker.send((request.clone(), sender)).is_ok()) {
            self.log().show(&format!("  asks for approval: {summary}"));
            self.note_progress();
            tokio::select! {
                Ok(decided) = receiver => decision = decided,
                () = withdrawn => {}
            }
        }
        let mut log = self.log();
        match (decision.status, &decision.reason) {
            (ApprovalStatus::Approved, _) => {
                log.show("  approved by its owner");
                match on_approval(self, &request) {
                    Ok(()) => log.tool_worked(),
                    Err(error) => log.tool_failed(&error.message),
                }
            }
            // The owner has decided, so the turn is not blocked on them.
            (ApprovalStatus::Denied, reason) => {
                log.show(&format!(
                    "  denied by its owner. {}",
                    reason.as_deref().unwrap_or_default()
                ));
                log.denial_reasons.extend(reason.clone().map(|reason| (summary, reason)));
            }
            _ => log.denied(&summary),
        }
        decision
    }
}

/// Returns a test for edits that need no approval: those inside the agent's checkout that leave Git's
/// files and the `protected` names alone.
pub fn plain_edits(
    context: &LaunchContext,
    protected: &'static [&'static str],
) -> impl Fn(&PermissionRequest) -> bool + Send + 'static {
    let (writes, top, cwd) =
        (context.writes(), folder::resolved(&context.project()), context.binding.cwd.clone());
    move |request| {
        let is_plain = |path: &String| {
            let path = cwd.join(path);
            // A link that leads nowhere yet counts as existing, and so fails to resolve.
            let existing = path.ancestors().find(|it| it.symlink_metadata().is_ok());
            let Some((existing, Ok(real))) = existing.map(|it| (it, it.canonicalize())) else {
                return false;
            };
            let real = real.join(path.strip_prefix(existing).unwrap_or(&path));
            let is_protected = |part: &OsStr| {
                protected.iter().chain(&[".git", ".."]).any(|it| part.eq_ignore_ascii_case(it))
            };
            real.strip_prefix(&top).is_ok_and(|inside| !inside.iter().any(is_protected))
        };
        writes
            && request.tool == "edit"
            && !request.paths.is_empty()
            && request.paths.iter().all(is_plain)
    }
}

/// Formats the fields of a tool's input for a request's `details`, leaving out those in `shown`.
pub fn other_fields(input: &Value, shown: &[&str]) -> Option<String> {
    let fields = input.as_object().into_iter().flatten();
    let line = |(name, value): (&String, &Value)| match value {
        Value::String(text) => format!("{name}: {text}"),
        value => format!("{name}: {value}"),
    };
    let lines = Vec::from_iter(
        fields.filter(|it| !it.1.is_null() && !shown.contains(&it.0.as_str())).map(line),
    );
    (!lines.is_empty()).then(|| lines.join("\n"))
}

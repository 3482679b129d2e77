//! Routes each operation to its handler, and does the work that surrounds every call.

use std::time::Instant;

use crewline_protocol::ops::{Op, OpName, parse_input, to_json};
use crewline_protocol::{Answer, Call, Code, Error, Link, PendingAnswer, Result};
use serde_json::Value;

use crate::Hub;
use crate::access::{self, browsers, devices, foreign, owners, pairing, tokens};
use crate::approvals;
use crate::call::audit;
use crate::call::context::{Cx, WithHandover};
use crate::call::credential::Credential;
use crate::history::{conversations, log, search, threads};
use crate::mail::{holds, inbox, preambles, receipts, send, talk};
use crate::monitoring::{alerts, collisions, health, overview};
use crate::runs::{self, budgets, usage};
use crate::seats::{self, directory, panes, pokes, remote_channels, screens, wakes};
use crate::teams::{self, removal, roster, settings, sharing};
use crate::work::{channels, handoff, landings, tasks};

impl Hub {
    /// Runs one operation for the station beside the hub, which is trusted to say who is calling.
    ///
    /// Dropping the future cancels a wait and consumes nothing.
    pub async fn call(&self, call: Call) -> Result<Answer> {
        self.call_as(call, None).await
    }

    /// Runs one operation. `station` is the credential of a station in another process.
    pub(crate) async fn call_as(&self, call: Call, station: Option<Credential>) -> Result<Answer> {
        let Call { op, input, acting } = call;
        let cx = Cx::with_credential(self, op, &input, acting, station)?;
        let started = Instant::now();
        let answered = async { handler(&cx, input)?.await }.await;

        let code = answered.as_ref().err().map(|error| error.code);
        self.0.metrics.called(op, code, cx.wait.is_zero().then(|| started.elapsed()));
        if audit::covers(op) && code == Some(Code::Forbidden) {
            audit::record_refusal(&cx);
        }
        let mut answer = answered?;
        // A worker reports as its parent, and must not be told about the parent's mail.
        if cx.acting.page_bytes.is_some() && op.entry().set.is_some() && op != OpName::Report {
            inbox::mention_unread(&cx, &mut answer).await;
        }
        Ok(answer)
    }
}

impl Link for Hub {
    fn call(&self, call: Call) -> PendingAnswer<'_> {
        Box::pin(self.call_as(call, None))
    }
}

/// Parses the input and starts the operation's handler.
fn handler(cx: &Cx, input: Value) -> Result<PendingAnswer<'static>> {
    let op = cx.op;
    match op {
        OpName::RegisterAgent => run(cx, input, roster::register_agent),
        OpName::ListAgents => run(cx, input, roster::list_agents),
        OpName::IssueToken => run(cx, input, tokens::issue_token),
        OpName::ListTokens => run(cx, input, tokens::list_tokens),
        OpName::RevokeToken => run(cx, input, tokens::revoke_token),
        OpName::AddOwner => run(cx, input, owners::add_owner),
        OpName::ListOwners => run(cx, input, owners::list_owners),
        OpName::RemoveOwner => run(cx, input, owners::remove_owner),
        OpName::ApproveDevice => run(cx, input, pairing::approve_device),
        OpName::ListDevices => run(cx, input, devices::list_devices),
        OpName::RevokeDevice => run(cx, input, devices::revoke_device),
        OpName::Invite => run(cx, input, sharing::invite),
        OpName::JoinTeam => run(cx, input, sharing::join_team),
        OpName::LeaveTeam => run(cx, input, sharing::leave_team),
        OpName::IncludeCrossOwner => run(cx, input, foreign::include_cross_owner),
        OpName::ReadAudit => run(cx, input, access::audit::read_audit),
        OpName::CheckHub => run(cx, input, health::check_hub),
        OpName::MakeSignInLink => run(cx, input, browsers::make_sign_in_link),
        OpName::GetOverview => run(cx, input, overview::get_overview),
        OpName::Probe => run(cx, input, devices::probe),
        OpName::SendMessage => run(cx, input, send::send_message),
        OpName::Reply => run(cx, input, send::reply),
        OpName::Talk => run(cx, input, talk::talk),
        OpName::GetInbox => run(cx, input, inbox::get_inbox),
        OpName::Handover => run(cx, input, inbox::confirm_handover),
        OpName::GetDeliveryStatus => run(cx, input, receipts::get_delivery_status),
        OpName::OpenChannel => run(cx, input, channels::open_channel),
        OpName::Report => run(cx, input, channels::report),
        OpName::WaitWorkerEvent => run(cx, input, channels::waits::wait_worker_event),
        OpName::ReadEvents => run(cx, input, channels::reading::read_events),
        OpName::ExportChannel => run(cx, input, channels::reading::export_channel),
        OpName::ListChannels => run(cx, input, channels::reading::list_channels),
        OpName::TaskAdd => run(cx, input, tasks::task_add),
        OpName::TaskEdit => run(cx, input, tasks::task_edit),
        OpName::TaskClaim => run(cx, input, tasks::leases::task_claim),
        OpName::TaskUpdate => run(cx, input, tasks::leases::task_update),
        OpName::TaskList => run(cx, input, tasks::listing::task_list),
        OpName::OpenOrder => run(cx, input, landings::opening::open_order),
        OpName::SaveLanding => run(cx, input, landings::save_landing),
        OpName::AwaitLanding => run(cx, input, landings::parties::await_landing),
        OpName::AwaitLandingApproval => run(cx, input, landings::approvals::await_landing_approval),
        OpName::SubmitReview => run(cx, input, landings::reviews::submit_review),
        OpName::ListLandings => run(cx, input, landings::listing::list_landings),
        OpName::GetMergeQueue => run(cx, input, landings::merge_queue::get_merge_queue),
        OpName::StopLandings => run(cx, input, landings::ending::stop_landings),
        OpName::FindConversations => run(cx, input, conversations::find_conversations),
        OpName::NameAgents => run(cx, input, collisions::name_agents),
        OpName::ReportChanges => run(cx, input, collisions::report_changes),
        OpName::ReportWindowUsage => run(cx, input, usage::report_window_usage),
        OpName::BeginHandoff => run(cx, input, handoff::begin_handoff),
        OpName::CancelHandoff => run(cx, input, handoff::cancel_handoff),
        OpName::MoveWork => run(cx, input, handoff::move_work),
        OpName::Enlist => run(cx, input, runs::spawning::enlist),
        OpName::StopAgent => run(cx, input, runs::stopping::stop_agent),
        OpName::GetRunner => run(cx, input, runs::stopping::get_runner),
        OpName::LendConversation => run(cx, input, runs::stopping::lend_conversation),
        OpName::OpenRun => run(cx, input, runs::open_run),
        OpName::TakeTurn => run(cx, input, runs::turns::take_turn),
        OpName::AwaitStop => run(cx, input, runs::turns::await_stop),
        OpName::AwaitApproval => run(cx, input, approvals::requests::await_approval),
        OpName::ListApprovals => run(cx, input, approvals::list_approvals),
        OpName::DecideApproval => run(cx, input, approvals::decide_approval),
        OpName::NoteTurn => run(cx, input, runs::turns::note_turn),
        OpName::EndTurn => run(cx, input, runs::endings::end_turn),
        OpName::CloseRun => run(cx, input, runs::close_run),
        OpName::ReportUsage => run(cx, input, usage::report_usage),
        OpName::GetUsage => run(cx, input, usage::get_usage),
        OpName::SetBudget => run(cx, input, budgets::set_budget),
        OpName::GetBudgets => run(cx, input, budgets::get_budgets),
        OpName::ListThreads => run(cx, input, threads::list_threads),
        OpName::ReadThread => run(cx, input, threads::read_thread),
        OpName::AnswerQuestion => run(cx, input, send::answer_question),
        OpName::GetTaskBoard => run(cx, input, tasks::board::get_task_board),
        OpName::GetPairing => run(cx, input, pairing::get_pairing),
        OpName::ReadLog => run(cx, input, log::read_log),
        OpName::SearchLog => run(cx, input, search::search_log),
        OpName::Mute => run(cx, input, holds::mute),
        OpName::Resume => run(cx, input, holds::resume),
        OpName::AwaitAlert => run(cx, input, alerts::await_alert),
        OpName::ClaimAlert => run(cx, input, alerts::claim_alert),
        OpName::ListSeats => run(cx, input, directory::list_seats),
        OpName::ListSections => run(cx, input, settings::list_sections),
        OpName::FindSection => run(cx, input, settings::find_section),
        OpName::Identify => run(cx, input, directory::identify),
        OpName::NamePane => run(cx, input, panes::name_pane),
        OpName::ForgetPane => run(cx, input, panes::forget_pane),
        OpName::RemoveAgent => run(cx, input, removal::remove_agent),
        OpName::RemoveTeam => run(cx, input, removal::remove_team),
        OpName::DropBorrowed => run(cx, input, removal::drop_borrowed),
        OpName::ListTeams => run(cx, input, teams::list_teams),
        OpName::GetPreambles => run(cx, input, preambles::get_preambles),
        OpName::SetPreamble => run(cx, input, preambles::set_preamble),
        OpName::Poke => run(cx, input, pokes::poke),
        OpName::TakeNotice => run(cx, input, remote_channels::take_notice),
        OpName::AwaitPokes => run(cx, input, pokes::await_pokes),
        OpName::EndPoke => run(cx, input, pokes::end_poke),
        OpName::AwaitOwed => run(cx, input, screens::await_owed),
        OpName::Join => run(cx, input, seats::join),
        OpName::ReportSeat => run(cx, input, seats::report_seat),
        OpName::Leave => run(cx, input, seats::leave),
        OpName::AwaitWake => run(cx, input, wakes::await_wake),
        OpName::ClaimWake => run(cx, input, wakes::claim_wake),
        OpName::GetConfig
        | OpName::SetConfig
        | OpName::GetStatus
        | OpName::StopDaemon
        | OpName::AddPane
        | OpName::UpdateAgent
        | OpName::ListPanes
        | OpName::CheckPane
        | OpName::Migrate
        | OpName::SpawnAgent
        | OpName::GetDiff
        | OpName::ReadTranscript
        | OpName::HandOff
        | OpName::ListSnapshots
        | OpName::Restore
        | OpName::RequestReview
        | OpName::Land
        | OpName::StartWork
        | OpName::ViewTranscript
        | OpName::ViewDiff
        | OpName::ViewSnapshots
        | OpName::LandReady
        | OpName::TrustProject
        | OpName::AddBinding
        | OpName::RemoveBinding
        | OpName::CheckSignature
        | OpName::RegisterClaudeSelf
        | OpName::BindRuntimeIdentity
        | OpName::BindChannel
        | OpName::DetectTmuxPane => {
            let cause = format!("`{op}` is run by a machine's own daemon, not by a hub");
            Err(Error::new(Code::UnknownOperation, cause)
                .hint("Run the command on that machine, without CREWLINE_HUB."))
        }
    }
}

/// Adapts a typed handler to JSON input and output.
fn run<I, R, F>(
    cx: &Cx,
    input: Value,
    handler: impl FnOnce(Cx, I) -> F,
) -> Result<PendingAnswer<'static>>
where
    I: Op,
    R: Into<WithHandover<I::Output>>,
    F: Future<Output = Result<R>> + Send + 'static,
{
    let handling = handler(cx.clone(), parse_input(&input)?);
    Ok(Box::pin(async move {
        let WithHandover { output, handover } = handling.await?.into();
        Ok(Answer { output: to_json(output), handover })
    }))
}

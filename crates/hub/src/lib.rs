//! The hub holds all state and decides everything.
//!
//! It never touches a terminal, a process or a client's files, and it keeps nothing in memory that
//! a second replica would need. Each module here is one subject's rules; [`Hub::call`] is the way
//! in, and [`http`] puts that on the network.

mod access;
mod call;
mod edge;
mod history;
mod mail;
mod monitoring;
mod runs;
mod seats;
mod store;
mod teams;
mod upkeep;
mod work;

pub use crate::edge::{http, mcp};

use std::pin::Pin;
use std::sync::atomic::AtomicI64;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crewline_protocol::envelope::SigningKey;
use crewline_protocol::ops::{ManualFields, Op, OpName, Scope, parse_input, to_json};
use crewline_protocol::{Answer, Call, Code, Config, Error, OwnerId, Result, Who};
use futures_util::future::{BoxFuture, ready};
use futures_util::{FutureExt, TryFutureExt};
use serde_json::Value;

pub use crate::access::tokens::new_token;
use crate::access::{audit, browsers, devices, foreign, owners, pairing, tokens};
use crate::call::caller;
use crate::call::context::{Cx, WithHandover};
use crate::edge::stations;
pub use crate::edge::stations::Credential;
use crate::history::{log, search, threads};
use crate::mail::{holds, inbox, preambles, receipts, send, talk};
use crate::monitoring::{alerts, health, metrics, overview};
use crate::runs::{budgets, usage};
use crate::seats::{directory, panes, pokes, remote_channels, screens, wakes};
use crate::store::Store;
pub use crate::store::clock::Clock;
use crate::store::hints::Hints;
pub use crate::store::{Contents, Database, PostgresAddress, SCHEMA_VERSION, export, import};
use crate::teams::{removal, roster, sections, sharing};
use crate::upkeep::retention;
use crate::work::{channels, tasks};

/// A handle to the hub. Clones share it.
#[derive(Clone)]
pub struct Hub(Arc<Inner>);

struct Inner {
    store: Store,
    hints: Arc<Hints>,
    config: Mutex<Arc<Config>>,
    /// The hub's own owner, who administers it.
    owner: OwnerId,
    health: health::Health,
    metrics: metrics::Metrics,
    retention: tokio::sync::Mutex<retention::Retention>,
    /// When upkeep last ran. An earlier time shows that the clock has been set back.
    upkept_at: AtomicI64,
    station: OnceLock<Box<dyn StationLink>>,
    exposure: OnceLock<http::Exposure>,
    signing_key: tokio::sync::OnceCell<SigningKey>,
}

/// The station in the hub's own process, which runs the manual operations of callers over HTTP.
pub trait StationLink: Send + Sync + 'static {
    fn call(&self, call: Call) -> Pin<Box<dyn Future<Output = Result<Answer>> + Send + '_>>;
}

/// The owner's token that a hub is opened with.
#[derive(Clone)]
pub struct OwnerToken {
    pub text: String,
    /// A person gave it just now, so it ends every other, on whichever replica that was made.
    pub is_chosen: bool,
}

impl Hub {
    /// Leaves in `token` the one that is in force, which on a replica can be a new one.
    pub async fn open(database: &Database, token: &mut OwnerToken, clock: Clock) -> Result<Self> {
        let hints = Arc::new(Hints::default());
        let store = Store::open(database, clock, hints.clone()).await?;
        let (text, is_sole) = (token.text.clone(), token.is_chosen || !store.has_replicas());
        let (owner, text) = store
            .write(move |tx| {
                // The clock may have been set back while no hub ran.
                tx.correct_timers()?;
                owners::set_up(tx, text, is_sole)
            })
            .await?;
        token.text = text;
        let (config, health, metrics, retention, upkept_at, station, exposure, signing_key) =
            Default::default();
        Ok(Self(Arc::new(Inner {
            store,
            hints,
            config,
            owner,
            health,
            metrics,
            retention,
            upkept_at,
            station,
            exposure,
            signing_key,
        })))
    }

    /// Finishes the queued writes, and leaves a SQLite database whole in its main file.
    pub async fn close(&self) {
        self.0.store.close().await;
    }

    /// Puts new settings in force.
    pub fn configure(&self, config: Arc<Config>) {
        *lock(&self.0.config) = config;
        self.0.hints.send_to_all();
    }

    fn config(&self) -> Arc<Config> {
        lock(&self.0.config).clone()
    }

    /// Only the first station that is given counts.
    pub fn serve_beside(&self, station: impl StationLink) {
        self.0.station.get_or_init(|| Box::new(station));
    }

    /// Says how [`http::serve`] is reached, if that is not by plain HTTP on loopback. Only the
    /// first counts.
    pub fn expose(&self, exposure: http::Exposure) {
        self.0.exposure.get_or_init(|| exposure);
    }

    /// Runs a call that came over HTTP with a token.
    fn call_over_http(&self, call: Call) -> BoxFuture<'_, Result<Answer>> {
        match call.op.is_manual(&call.input) {
            true => Box::pin(self.call_manual(call)),
            false => Box::pin(self.call_as(call, None)),
        }
    }

    async fn call_manual(&self, call: Call) -> Result<Answer> {
        if let Some(answer) = self.bind_remote_channel(&call).await? {
            return Ok(answer);
        }
        let Some(station) = self.0.station.get() else { return self.call(call).await };
        let (Who::Token(token) | Who::Bound { token, .. }) = call.acting.who.clone() else {
            return self.call(call).await;
        };
        let bearer = self
            .0
            .store
            .read(move |tx| tx.bearer(&token))
            .await?
            .ok_or_else(caller::wrong_token)?;
        if bearer.owner_id != self.0.owner || matches!(bearer.scope, Scope::Team | Scope::Browser) {
            if call.op == OpName::RegisterAgent
                && parse_input(&call.input).is_ok_and(ManualFields::is_description_only)
            {
                return self.call(call).await;
            }
            let cause = format!(
                "`{}` is about the hub's own machine, which this token is not for",
                call.op
            );
            return Err(Error::new(Code::Forbidden, cause)
                .hint("Pair your machine with `crewline start`, and call it there."));
        }
        station.call(call).await
    }

    /// Runs one operation for the station beside the hub, which is trusted to say who is calling.
    ///
    /// Dropping the future cancels a wait and consumes nothing.
    pub async fn call(&self, call: Call) -> Result<Answer> {
        self.call_as(call, None).await
    }

    /// Not an `async fn`, which would hold room for its arguments through every wait.
    fn call_as(
        &self,
        Call { op, input, acting }: Call,
        station: Option<Credential>,
    ) -> impl Future<Output = Result<Answer>> + use<> {
        let cx = Cx::with_credential(self, op, &input, acting, station);
        let begun = cx.map(|cx| {
            (Self::begin(&cx, input).unwrap_or_else(|error| ready(Err(error)).boxed()), cx)
        });
        ready(begun).and_then(|(answering, cx)| {
            let began = std::time::Instant::now();
            answering.then(move |answered| Box::pin(Self::finish(cx, answered, began)))
        })
    }

    fn begin(cx: &Cx, input: Value) -> Answering {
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
            OpName::ReadAudit => run(cx, input, audit::read_audit),
            OpName::CheckHub => run(cx, input, health::check_hub),
            OpName::MakeSignInLink => run(cx, input, browsers::make_sign_in_link),
            OpName::GetOverview => run(cx, input, overview::get_overview),
            OpName::Probe => run(cx, input, stations::probe),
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
            OpName::Enlist => run(cx, input, runs::spawning::enlist),
            OpName::StopAgent => run(cx, input, runs::stopping::stop_agent),
            OpName::GetRunner => run(cx, input, runs::stopping::get_runner),
            OpName::LendConversation => run(cx, input, runs::stopping::lend_conversation),
            OpName::OpenRun => run(cx, input, runs::open_run),
            OpName::TakeTurn => run(cx, input, runs::turns::take_turn),
            OpName::AwaitStop => run(cx, input, runs::turns::await_stop),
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
            OpName::ListSections => run(cx, input, sections::list_sections),
            OpName::FindSection => run(cx, input, sections::find_section),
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

    async fn finish(cx: Cx, answered: Result<Answer>, began: std::time::Instant) -> Result<Answer> {
        let op = cx.op;
        let (code, time) = (answered.as_ref().err().map(|it| it.code), began.elapsed());
        cx.hub().0.metrics.called(op, code, cx.wait.is_zero().then_some(time));
        if audit::covers(op) && code == Some(Code::Forbidden) {
            audit::record_refusal(&cx);
        }
        let mut answer = answered?;
        // A worker calls as its parent, whose mail is not for it.
        if cx.acting.page_bytes.is_some() && op.entry().set.is_some() && op != OpName::Report {
            Box::pin(inbox::mention_unread(&cx, &mut answer)).await;
        }
        Ok(answer)
    }
}

type Answering = Result<BoxFuture<'static, Result<Answer>>>;

/// Boxed, so that a wait holds only its own operation's state, and no second copy of its input.
fn run<I, R, F>(cx: &Cx, input: Value, handler: impl FnOnce(Cx, I) -> F) -> Answering
where
    I: Op,
    R: Into<WithHandover<I::Output>>,
    F: Future<Output = Result<R>> + Send + 'static,
{
    Ok(Box::pin(handler(cx.clone(), parse_input(&input)?).map(|result| {
        let WithHandover { output, handover } = result?.into();
        Ok(Answer { output: to_json(output), handover })
    })))
}

/// Nothing here is left half-changed under a lock, so a panic elsewhere need not spread.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

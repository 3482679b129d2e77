//! The hub holds all state and decides everything.
//!
//! It never touches a terminal, a process or a client's files, and it keeps nothing in memory that
//! a second replica would need. Each module here is one subject's rules; [`Hub::call`] is the way
//! in, and [`http`] puts that on the network.

mod alerts;
mod bindings;
mod budgets;
mod caller;
mod channels;
mod clock;
mod context;
mod directory;
mod fields;
mod guard;
mod health;
mod hints;
mod holds;
pub mod http;
mod inbox;
mod keys;
pub mod mcp;
mod names;
mod page;
mod panes;
mod pokes;
mod post;
mod preambles;
mod progress;
mod reader;
mod receipts;
mod record;
mod removal;
mod retention;
mod roster;
mod runs;
mod screens;
mod search;
mod seats;
mod send;
mod stopping;
mod store;
mod talk;
mod tasks;
mod teams;
mod turns;
mod unacknowledged;
mod upkeep;
mod usage;
mod wakes;

use std::pin::Pin;
use std::sync::atomic::AtomicI64;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crewline_protocol::ops::{Op, OpName, parse_input, to_json};
use crewline_protocol::{Answer, Call, Code, Config, Error, OwnerId, Result};
use serde_json::Value;

pub use crate::clock::Clock;
use crate::context::{Cx, Handed};
use crate::hints::Hints;
pub use crate::roster::new_token;
use crate::store::Store;
pub use crate::store::{Database, PostgresAddress, SCHEMA_VERSION};

/// A handle to the hub. Clones share it.
#[derive(Clone)]
pub struct Hub(Arc<Inner>);

struct Inner {
    store: Store,
    hints: Arc<Hints>,
    config: Mutex<Arc<Config>>,
    /// The one owner of a local hub.
    owner: OwnerId,
    health: health::Health,
    /// When old mail is next to be looked for.
    prune_at: AtomicI64,
    station: OnceLock<Box<dyn StationLink>>,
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
        let (owner, text) = store.write(move |tx| roster::set_up_owner(tx, text, is_sole)).await?;
        token.text = text;
        let (config, health, prune_at, station) = Default::default();
        Ok(Self(Arc::new(Inner { store, hints, config, owner, health, prune_at, station })))
    }

    /// Puts new settings in force.
    pub fn configure(&self, config: Arc<Config>) {
        *lock(&self.0.config) = config;
        self.0.hints.send_to_all();
    }

    /// Only the first station that is given counts.
    pub fn serve_beside(&self, station: impl StationLink) {
        self.0.station.get_or_init(|| Box::new(station));
    }

    /// Runs a call that came over HTTP.
    async fn call_over_http(&self, call: Call) -> Result<Answer> {
        // A station's own calls name their device, and have been through a station already.
        let is_manual = call.acting.device.is_none() && call.op.is_manual(&call.input);
        match self.0.station.get().filter(|_| is_manual) {
            Some(station) => station.call(call).await,
            None => self.call(call).await,
        }
    }

    /// Runs one operation for a station that is trusted to say who is calling.
    ///
    /// Dropping the future cancels a wait and consumes nothing.
    pub async fn call(&self, call: Call) -> Result<Answer> {
        let Call { op, input, acting } = call;
        let cx = Cx::new(self, op, &input, acting)?;
        let mut answer = match op {
            OpName::RegisterAgent => run(&cx, input, roster::register_agent).await,
            OpName::ListAgents => run(&cx, input, roster::list_agents).await,
            OpName::IssueToken => run(&cx, input, roster::issue_token).await,
            OpName::SendMessage => run(&cx, input, send::send_message).await,
            OpName::Reply => run(&cx, input, send::reply).await,
            OpName::Talk => run(&cx, input, talk::talk).await,
            OpName::GetInbox => run(&cx, input, inbox::get_inbox).await,
            OpName::Handover => run(&cx, input, inbox::confirm_handover).await,
            OpName::GetDeliveryStatus => run(&cx, input, receipts::get_delivery_status).await,
            OpName::OpenChannel => run(&cx, input, channels::open_channel).await,
            OpName::Report => run(&cx, input, channels::report).await,
            OpName::WaitWorkerEvent => run(&cx, input, channels::waits::wait_worker_event).await,
            OpName::ReadEvents => run(&cx, input, channels::reading::read_events).await,
            OpName::ExportChannel => run(&cx, input, channels::reading::export_channel).await,
            OpName::ListChannels => run(&cx, input, channels::reading::list_channels).await,
            OpName::TaskAdd => run(&cx, input, tasks::task_add).await,
            OpName::TaskEdit => run(&cx, input, tasks::task_edit).await,
            OpName::TaskClaim => run(&cx, input, tasks::leases::task_claim).await,
            OpName::TaskUpdate => run(&cx, input, tasks::leases::task_update).await,
            OpName::TaskList => run(&cx, input, tasks::listing::task_list).await,
            OpName::Enlist => run(&cx, input, runs::spawning::enlist).await,
            OpName::StopAgent => run(&cx, input, runs::halts::stop_agent).await,
            OpName::GetRunner => run(&cx, input, runs::halts::get_runner).await,
            OpName::LendConversation => run(&cx, input, runs::halts::lend_conversation).await,
            OpName::OpenRun => run(&cx, input, runs::open_run).await,
            OpName::TakeTurn => run(&cx, input, runs::turns::take_turn).await,
            OpName::AwaitStop => run(&cx, input, runs::turns::await_stop).await,
            OpName::NoteTurn => run(&cx, input, runs::turns::note_turn).await,
            OpName::EndTurn => run(&cx, input, runs::endings::end_turn).await,
            OpName::CloseRun => run(&cx, input, runs::close_run).await,
            OpName::ReportUsage => run(&cx, input, usage::report_usage).await,
            OpName::GetUsage => run(&cx, input, usage::get_usage).await,
            OpName::SetBudget => run(&cx, input, budgets::set_budget).await,
            OpName::GetBudgets => run(&cx, input, budgets::get_budgets).await,
            OpName::ReadLog => run(&cx, input, record::read_log).await,
            OpName::SearchLog => run(&cx, input, search::search_log).await,
            OpName::Mute => run(&cx, input, holds::mute).await,
            OpName::Resume => run(&cx, input, holds::resume).await,
            OpName::AwaitAlert => run(&cx, input, alerts::await_alert).await,
            OpName::ClaimAlert => run(&cx, input, alerts::claim_alert).await,
            OpName::ListSeats => run(&cx, input, directory::list_seats).await,
            OpName::Identify => run(&cx, input, directory::identify).await,
            OpName::NamePane => run(&cx, input, panes::name_pane).await,
            OpName::ForgetPane => run(&cx, input, panes::forget_pane).await,
            OpName::RemoveAgent => run(&cx, input, removal::remove_agent).await,
            OpName::RemoveTeam => run(&cx, input, removal::remove_team).await,
            OpName::DropBorrowed => run(&cx, input, removal::drop_borrowed).await,
            OpName::ListTeams => run(&cx, input, teams::list_teams).await,
            OpName::GetPreambles => run(&cx, input, preambles::get_preambles).await,
            OpName::SetPreamble => run(&cx, input, preambles::set_preamble).await,
            OpName::Poke => run(&cx, input, pokes::poke).await,
            OpName::AwaitPokes => run(&cx, input, pokes::await_pokes).await,
            OpName::EndPoke => run(&cx, input, pokes::end_poke).await,
            OpName::AwaitOwed => run(&cx, input, screens::await_owed).await,
            OpName::Join => run(&cx, input, seats::join).await,
            OpName::ReportSeat => run(&cx, input, seats::report_seat).await,
            OpName::Leave => run(&cx, input, seats::leave).await,
            OpName::AwaitWake => run(&cx, input, wakes::await_wake).await,
            OpName::ClaimWake => run(&cx, input, wakes::claim_wake).await,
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
            | OpName::RegisterClaudeSelf
            | OpName::BindRuntimeIdentity
            | OpName::BindChannel
            | OpName::DetectTmuxPane => {
                let cause = format!("`{op}` is run by a machine's own daemon, not by a hub");
                Err(Error::new(Code::UnknownOperation, cause)
                    .hint("Run the command on that machine, without CREWLINE_HUB."))
            }
        }?;
        // A worker calls as its parent, whose mail is not for it.
        if cx.acting.page_bytes.is_some() && op.entry().set.is_some() && op != OpName::Report {
            inbox::mention_unread(&cx, &mut answer).await;
        }
        Ok(answer)
    }
}

async fn run<I, R, F>(cx: &Cx, input: Value, handler: impl FnOnce(Cx, I) -> F) -> Result<Answer>
where
    I: Op,
    R: Into<Handed<I::Output>>,
    F: Future<Output = Result<R>>,
{
    let parsed = parse_input(&input)?;
    // A wait would otherwise hold a second copy of the body.
    drop(input);
    let Handed { output, handover } = handler(cx.clone(), parsed).await?.into();
    Ok(Answer { output: to_json(output), handover })
}

/// Nothing here is left half-changed under a lock, so a panic elsewhere need not spread.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

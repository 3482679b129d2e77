//! Carrying out `review`, `land` and `work`. No model is the manager: this code runs the loop.
//!
//! An [order](order) is a file on this machine that says what may run. Each of its landings has a
//! [driver](driver), which saves its progress at the hub before every step. Any step can be repeated,
//! so after a crash a new driver carries on from what was saved.

mod calls;
mod cleanup;
mod diff;
mod driver;
mod message;
mod order;
mod prompts;
mod queue;
mod review;
mod schedule;
mod warnings;
mod worker;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crewline_protocol::DeviceId;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) use self::diff::Workplace;
use self::order::Order;
use self::queue::Queues;
use crate::home::Home;
use crate::supervisor::{Supervisor, vars_of};
use crate::sys::process::Tree;
use crate::util::keyed_lock::KeyedLock;
use crate::util::lock;

/// How long the last daemon's processes get to exit. Git, if ended, would leave a checkout half updated.
const LEFTOVER_TIMEOUT: Duration = Duration::from_secs(10);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Landings {
    supervisor: Arc<Supervisor>,
    /// The folder of the orders' files. There is one for each hub.
    folder: PathBuf,
    orders: Mutex<HashMap<String, Arc<Order>>>,
    /// Locks an order's id while it is opened, so that a retry waits for the first try.
    opening: KeyedLock<String>,
    queues: Queues,
    /// Set once the last daemon's processes have ended.
    leftovers_ended: tokio::sync::OnceCell<()>,
    shutdown: CancellationToken,
    tasks: TaskTracker,
}

impl Landings {
    pub fn new(supervisor: Arc<Supervisor>, paired: Option<DeviceId>) -> Self {
        let runs = supervisor.bridge_config().home.runs();
        let folder = runs.join(paired.map(|it| it.to_string()).unwrap_or_default()).join("orders");
        let (orders, opening, leftovers_ended, shutdown, tasks) = Default::default();
        let queues = Queues::new(runs.join("queues"));
        Self { supervisor, folder, orders, opening, queues, leftovers_ended, shutdown, tasks }
    }

    /// Carries on with the last daemon's orders.
    pub fn restore(self: &Arc<Self>) {
        for entry in std::fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            match Order::load(&entry.path()) {
                Ok(order) => order.into_iter().for_each(|order| self.start(order)),
                Err(error) => tracing::warn!(%error, "an order was not restored"),
            }
        }
    }

    fn start(self: &Arc<Self>, order: Order) {
        let order = Arc::new(order);
        lock(&self.orders).insert(order.id.clone(), order.clone());
        let landings = self.clone();
        self.tasks.spawn(async move {
            landings.leftovers_ended.get_or_init(|| landings.end_leftovers()).await;
            schedule::run(&landings, &order).await;
            lock(&landings.orders).remove(&order.id);
        });
    }

    async fn end_leftovers(&self) {
        let prefix = self.mark("");
        let leftovers = Tree::marked(move |mark| mark.starts_with(&prefix));
        self.shutdown.run_until_cancelled(leftovers.wait(LEFTOVER_TIMEOUT)).await;
        leftovers.end().await;
    }

    /// The value of `CREWLINE_RUN` in a landing's processes.
    fn mark(&self, landing: impl std::fmt::Display) -> String {
        format!("landing:{}:{landing}", self.folder.display())
    }

    fn home(&self) -> &Home {
        &self.supervisor.bridge_config().home
    }

    pub fn is_busy(&self) -> bool {
        !lock(&self.orders).is_empty()
    }

    /// Restores secrets that were lost in a restart, if this caller has the same values.
    pub fn recover_secrets_from(&self, pid: Option<u32>) {
        for order in lock(&self.orders).values() {
            let mut inherited = lock(&order.inherited);
            if !inherited.missing().is_empty() {
                inherited.recover(&vars_of(pid, true));
            }
        }
    }

    /// Interrupts every landing. The next daemon carries on with them.
    pub async fn shut_down(&self) {
        self.shutdown.cancel();
        self.tasks.close();
        let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, self.tasks.wait()).await;
    }
}

//! What is known of one shared daemon: its threads, and the windows that may be showing them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::Presence;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::launch::Launch;
use super::placement::{OpenWindow, Place, Placements};
use super::rpc::{Rpc, RpcError};
use super::thread::Thread;
use crate::home::folder;
use crate::seats::Seats;
use crate::sys::process;
use crate::util::now_ms;

/// How long to wait before connecting to a new shared daemon. Codex names its first client in every
/// model request, so a window should connect first.
const CONNECT_DELAY: Duration = Duration::from_secs(2);
pub const THREAD_START_TIMEOUT_MS: i64 = 5000;
/// How long Codex can take to unload an idle thread that no window shows. Its own delay is a
/// minute.
const UNLOAD_TIMEOUT: Duration = Duration::from_secs(75);

pub struct DaemonState {
    pub home: PathBuf,
    pub seats: Arc<Seats>,
    pub notifications: mpsc::UnboundedSender<Value>,
    pub rpc: Option<(Rpc, Instant)>,
    pub loaded: BTreeMap<String, Loaded>,
    pub placements: Placements,
    /// The seats, by the id of the thread that each shows.
    pub seated: BTreeMap<String, Arc<Thread>>,
    /// Threads that are not joined until they call a tool.
    pub declined: BTreeSet<String>,
}

pub struct Loaded {
    pub presence: Presence,
    pub kind: Kind,
    /// When the thread became idle with no window. Reset after each search for a window that
    /// resumed it.
    pub left_at: Option<Instant>,
}

pub enum Kind {
    Main,
    Subagent {
        parent: String,
    },
    /// A `/side` chat. Its window keeps the parent thread, and returns to it afterwards.
    SideChat {
        parent: String,
    },
    /// A temporary thread, such as the one that generates a title.
    Ephemeral,
}

impl DaemonState {
    fn socket(&self) -> PathBuf {
        crate::clients::codex::socket_in(&self.home)
    }

    pub fn rpc(&self) -> Option<Rpc> {
        self.rpc.as_ref().map(|(rpc, _)| rpc.clone()).filter(Rpc::is_open)
    }

    pub async fn tick(&mut self) {
        if self.rpc().is_none() {
            let age = std::fs::metadata(self.socket())
                .and_then(|it| it.modified())
                .map(|at| at.elapsed());
            if age.is_ok_and(|age| age.is_ok_and(|age| age >= CONNECT_DELAY)) {
                self.list_threads().await;
            }
        }
        let mut windows = self.placements.windows().to_vec();
        windows.retain(|window| window.process.is_alive());
        self.placements.adjust_for_clock(now_ms());
        self.placements.set_windows(windows);
        if self
            .loaded
            .values()
            .any(|it| it.left_at.is_some_and(|at| at.elapsed() >= UNLOAD_TIMEOUT))
        {
            self.scan_windows();
            self.find_resumed();
            self.loaded.values_mut().for_each(|it| it.left_at = it.left_at.map(|_| Instant::now()));
        }
    }

    /// Connects if necessary, and reads any thread that is new.
    pub async fn list_threads(&mut self) {
        if self.rpc().is_none() {
            self.loaded.clear();
            let Ok(rpc) = Rpc::connect(&self.socket(), self.notifications.clone()).await else {
                return;
            };
            tracing::info!(home = %self.home.display(), "connected to Codex's app-server");
            self.rpc = Some((rpc, Instant::now()));
        }
        let Some(rpc) = self.rpc() else { return };
        let Ok(listed) = rpc.call("thread/loaded/list", json!({})).await else { return };
        let mut ids: Vec<_> =
            listed["data"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        // Thread ids increase with time, and placement needs the threads in order of arrival.
        ids.sort_unstable();
        let is_first_read = self.loaded.is_empty();
        ids.retain(|id| !self.loaded.contains_key(*id));
        for id in ids {
            let at_ms = created_at_ms(id).filter(|_| is_first_read).unwrap_or_else(now_ms);
            if let Err(error) = self.read_thread(&rpc, id, at_ms).await {
                tracing::info!(%error, "a thread could not be read");
            }
        }
        self.find_resumed();
    }

    fn find_resumed(&mut self) {
        let left_at = |thread: &str| self.loaded.get(thread).and_then(|it| it.left_at);
        self.placements.find_resumed(
            |thread| left_at(thread).is_some_and(|at| at.elapsed() >= UNLOAD_TIMEOUT),
            now_ms(),
        );
    }

    async fn read_thread(&mut self, rpc: &Rpc, id: &str, at_ms: i64) -> Result<(), RpcError> {
        let read = rpc.call("thread/read", json!({ "threadId": id })).await?;
        let thread = &read["thread"];
        let Some(presence) = presence(&thread["status"]) else { return Ok(()) };
        // A side chat that is resumed without its parent is its window's main thread.
        let beside = thread["attachedToThreadId"].as_str().filter(|parent| {
            self.loaded.contains_key(*parent) || self.placements.threads.contains_key(*parent)
        });
        let kind = match (thread["parentThreadId"].as_str(), beside) {
            (Some(parent), _) => Kind::Subagent { parent: parent.to_owned() },
            (None, Some(parent)) => Kind::SideChat { parent: parent.to_owned() },
            _ if thread["ephemeral"] == true => Kind::Ephemeral,
            _ => Kind::Main,
        };
        if matches!(kind, Kind::Main) && !self.placements.threads.contains_key(id) {
            self.scan_windows();
            self.forget_closing_windows();
            let place = place(thread["cwd"].as_str().unwrap_or_default().as_ref());
            let replaced = self.placements.arrived(id, place, at_ms);
            self.transfer_seat(replaced, id);
        }
        self.loaded.insert(id.to_owned(), Loaded { presence, kind, left_at: None });
        Ok(())
    }

    pub async fn notified(&mut self, notification: &Value) {
        let params = &notification["params"];
        let Some(id) = params["threadId"].as_str().or(params["thread"]["id"].as_str()) else {
            return;
        };
        let status = params.get("status").or(params["thread"].get("status"));
        match (status.and_then(presence), self.loaded.get_mut(id)) {
            // The thread was unloaded. Its placement is left to `reconcile`, since a restarted
            // app-server unloads a thread for a moment as its window comes back.
            (None, _) => {
                self.loaded.remove(id);
                self.declined.remove(id);
            }
            (Some(presence), Some(loaded)) => {
                let was = std::mem::replace(&mut loaded.presence, presence);
                // Crewline wakes only threads that are certainly shown, so a user started this
                // turn.
                let is_unsure =
                    self.placements.threads.get(id).is_some_and(|placement| !placement.sure);
                if was == Presence::Idle && presence != Presence::Idle && is_unsure {
                    self.scan_windows();
                    let replaced = self.placements.used(id, now_ms());
                    self.transfer_seat(replaced, id);
                }
            }
            (Some(_), None) => {
                if let Some(rpc) = self.rpc()
                    && let Err(error) = self.read_thread(&rpc, id, now_ms()).await
                {
                    tracing::info!(%error, "a thread could not be read");
                }
            }
        }
    }

    pub fn scan_windows(&mut self) {
        let window = |info: process::Info| {
            let process = info.process;
            let Launch::Window { folder, resumes, .. } = Launch::of(&process.args()) else {
                return None;
            };
            crate::clients::codex::home_of(&process.vars()).filter(|home| *home == self.home)?;
            let place = place(&process.cwd()?.join(folder.unwrap_or_default()));
            Some(OpenWindow { process, started_ms: info.started_ms, place, resumes })
        };
        let windows = process::named(crate::clients::codex::is_program)
            .into_iter()
            .filter_map(window)
            .collect();
        self.placements.set_windows(windows);
    }

    /// Drops the windows that are exiting. A window can take seconds to exit after it is quit, and
    /// would keep its name from the window that replaces it. A window that is running an external
    /// editor looks the same, so this runs only when a new thread appears.
    fn forget_closing_windows(&mut self) {
        let mut windows = self.placements.windows().to_vec();
        let is_starting = |it: &OpenWindow| {
            it.started_ms > now_ms() - THREAD_START_TIMEOUT_MS
                && self.placements.is_vacant(it.process)
        };
        windows.retain(|it| {
            is_starting(it) || it.process.is_suspended() || !it.process.has_left_the_screen()
        });
        self.placements.set_windows(windows);
    }

    pub fn main_thread<'a>(&'a self, thread: &'a str) -> &'a str {
        match self.loaded.get(thread).map(|it| &it.kind) {
            Some(Kind::Subagent { parent } | Kind::SideChat { parent }) => self.main_thread(parent),
            _ => thread,
        }
    }
}

fn place(cwd: &Path) -> Place {
    Place { cwd: folder::resolved(cwd), root: folder::of(cwd).root }
}

/// Converts a thread's status to a presence. `None` for a thread that is not loaded.
pub fn presence(status: &Value) -> Option<Presence> {
    match status["type"].as_str()? {
        // `systemError` means that the last turn failed. The thread accepts the next one as usual.
        "idle" | "systemError" => Some(Presence::Idle),
        "active" if status["activeFlags"].as_array().is_some_and(|flags| !flags.is_empty()) => {
            Some(Presence::Waiting)
        }
        "active" => Some(Presence::Busy),
        _ => None,
    }
}

/// Reads a thread's creation time from its id, which is a UUIDv7. Its `createdAt` field drifts
/// until the thread is used.
fn created_at_ms(thread: &str) -> Option<i64> {
    i64::from_str_radix(&thread.get(..13)?.replace('-', ""), 16).ok()
}

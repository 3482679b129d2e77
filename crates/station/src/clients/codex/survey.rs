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
use super::placement::{Place, Placements, Window};
use super::rpc::{Fault, Rpc};
use super::thread::Thread;
use crate::home::folder;
use crate::seats::Seats;
use crate::sys::process;
use crate::util::now_ms;

/// Codex names its first client in every model request, so a window gets to be that.
const HEAD_START: Duration = Duration::from_secs(2);
pub const THREAD_STARTS_WITHIN_MS: i64 = 5000;
/// Codex unloads an idle thread that nobody shows after a minute.
const UNLOADED_BY: Duration = Duration::from_secs(75);

pub struct Survey {
    pub home: PathBuf,
    pub seats: Arc<Seats>,
    pub notifications: mpsc::UnboundedSender<Value>,
    pub rpc: Option<(Rpc, Instant)>,
    pub loaded: BTreeMap<String, Loaded>,
    pub placements: Placements,
    /// By the thread that each shows.
    pub seated: BTreeMap<String, Arc<Thread>>,
    /// Threads that stay out until they call a tool.
    pub declined: BTreeSet<String>,
}

pub struct Loaded {
    pub presence: Presence,
    pub kind: Kind,
    /// Since when it has been idle with no window, until that has been looked into.
    pub left_at: Option<Instant>,
}

pub enum Kind {
    Main,
    Subagent {
        parent: String,
    },
    /// A `/side` chat. Its window keeps the parent thread, and goes back to that.
    SideChat {
        parent: String,
    },
    /// Such as the one that makes up a title.
    Ephemeral,
}

impl Survey {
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
            if age.is_ok_and(|age| age.is_ok_and(|age| age >= HEAD_START)) {
                self.list_threads().await;
            }
        }
        let mut windows = self.placements.windows().to_vec();
        windows.retain(|window| window.process.is_alive());
        self.placements.follow_clock(now_ms());
        self.placements.set_windows(windows);
        if self.loaded.values().any(|it| it.left_at.is_some_and(|at| at.elapsed() >= UNLOADED_BY)) {
            self.scan_windows();
            self.find_resumed();
            self.loaded.values_mut().for_each(|it| it.left_at = it.left_at.map(|_| Instant::now()));
        }
    }

    /// Connects if need be, and learns of any thread that is new.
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
        // Their ids rise with time, and placement takes them in the order that they came.
        ids.sort_unstable();
        let is_first_look = self.loaded.is_empty();
        ids.retain(|id| !self.loaded.contains_key(*id));
        for id in ids {
            let at_ms = made_at(id).filter(|_| is_first_look).unwrap_or_else(now_ms);
            if let Err(fault) = self.learn(&rpc, id, at_ms).await {
                tracing::info!(%fault, "a thread could not be read");
            }
        }
        self.find_resumed();
    }

    fn find_resumed(&mut self) {
        let left_at = |thread: &str| self.loaded.get(thread).and_then(|it| it.left_at);
        self.placements.find_resumed(
            |thread| left_at(thread).is_some_and(|at| at.elapsed() >= UNLOADED_BY),
            now_ms(),
        );
    }

    async fn learn(&mut self, rpc: &Rpc, id: &str, at_ms: i64) -> Result<(), Fault> {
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
            self.hand_on(replaced, id);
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
            // Its placement is left to `reconcile`, since a restarted app-server unloads a thread for
            // a moment as its window comes back.
            (None, _) => {
                self.loaded.remove(id);
                self.declined.remove(id);
            }
            (Some(presence), Some(loaded)) => {
                let was = std::mem::replace(&mut loaded.presence, presence);
                // Only a thread that is surely shown is ever woken, so for any other this is a person.
                let is_unsure =
                    self.placements.threads.get(id).is_some_and(|placement| !placement.sure);
                if was == Presence::Idle && presence != Presence::Idle && is_unsure {
                    self.scan_windows();
                    let replaced = self.placements.used(id, now_ms());
                    self.hand_on(replaced, id);
                }
            }
            (Some(_), None) => {
                if let Some(rpc) = self.rpc()
                    && let Err(fault) = self.learn(&rpc, id, now_ms()).await
                {
                    tracing::info!(%fault, "a thread could not be read");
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
            Some(Window { process, started_ms: info.started_ms, place, resumes })
        };
        let windows = process::named(crate::clients::codex::is_program)
            .into_iter()
            .filter_map(window)
            .collect();
        self.placements.set_windows(windows);
    }

    /// A window that has been quit can take seconds to exit, and would keep its name from the one
    /// that replaces it. An external editor looks the same, so this is asked only at a new thread.
    fn forget_closing_windows(&mut self) {
        let mut windows = self.placements.windows().to_vec();
        let is_starting = |it: &Window| {
            it.started_ms > now_ms() - THREAD_STARTS_WITHIN_MS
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

/// `None` for a thread that is not loaded.
pub fn presence(status: &Value) -> Option<Presence> {
    match status["type"].as_str()? {
        // Its last turn failed, and it takes the next as usual.
        "idle" | "systemError" => Some(Presence::Idle),
        "active" if status["activeFlags"].as_array().is_some_and(|flags| !flags.is_empty()) => {
            Some(Presence::Waiting)
        }
        "active" => Some(Presence::Busy),
        _ => None,
    }
}

/// The time in a thread's id, which is a UUIDv7. Its `createdAt` drifts until it is used.
fn made_at(thread: &str) -> Option<i64> {
    i64::from_str_radix(&thread.get(..13)?.replace('-', ""), 16).ok()
}

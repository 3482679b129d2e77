//! A window with a plugin inside it, and the daemon's side of that plugin's link (`link.mjs`).

use std::path::Path;
use std::sync::{Arc, Mutex};

use crewline_protocol::ops::{Blocker, Presence, SeatEvent, TurnEnd};
use crewline_protocol::{ClientId, Result, Route, Wake, WakeContent, WakeId, limits};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::BufReader;
use tokio::sync::{mpsc, oneshot};

use crate::client::setup::{FileEdit, Installer};
use crate::home::signs::Sign;
use crate::link::wire::{self, Connection, Failure, say};
use crate::seats::courier::Carrier;
use crate::seats::frame;
use crate::seats::seat::Seat;
use crate::util::lock;

pub struct PluginRules {
    pub route: Route,
    /// The name of the error with which an interrupted turn ends.
    pub interruption: &'static str,
    /// Finds the blocker in a failed turn's error, given its name and details.
    pub blocker_in_error: fn(&str, &Value) -> Option<Blocker>,
    /// Finds the blocker in the status of a request that waits to be repeated.
    pub blocker_in_retry: fn(&Value) -> Option<Blocker>,
}

/// Returns the edits that write a plugin's `source` to `path`, and the link beside it.
pub fn with_link(path: &Path, source: &str, installer: &Installer) -> [FileEdit; 2] {
    let socket = serde_json::json!(installer.home.socket().to_string_lossy());
    let link =
        include_str!("link.mjs").replacen(r#"SOCKET = """#, &format!("SOCKET = {socket}"), 1);
    let source = source.replace("../../client/windows/", "./");
    [(path.with_file_name("link.mjs"), Some(link)), (path.to_owned(), Some(source))]
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum FromPlugin {
    /// The window's current state. `session` is `None` on the home screen. `hold` says why the
    /// window cannot take a prompt, if it cannot.
    Standing {
        session: Option<String>,
        state: Presence,
        hold: Option<String>,
        is_unrestricted: Option<bool>,
    },
    /// The model is being shown a prompt.
    Input {
        session: String,
        turn: String,
        text: String,
    },
    Ended {
        turn: String,
        error: Option<String>,
        #[serde(default)]
        detail: Value,
        last_message: Option<String>,
    },
    /// A request has failed, and the client is waiting to repeat it.
    Retrying {
        status: Value,
    },
    Posted {
        failure: Option<String>,
    },
    /// An unknown message, from a newer plugin.
    #[serde(other)]
    Other,
}

#[derive(Debug, Serialize)]
struct ToPlugin {
    wake: WakeId,
    text: String,
    /// Whether the text is a fixed notice. Only a notice may go through the input box, where text
    /// can trigger actions.
    is_notice: bool,
}

pub struct PluginWindow {
    pub seat: Arc<Seat>,
    rules: &'static PluginRules,
    client: ClientId,
    /// Why the window cannot be woken while its plugin is not connected.
    obstacle: &'static str,
    plugin: Mutex<Plugin>,
}

#[derive(Default)]
struct Plugin {
    posts: Option<mpsc::UnboundedSender<ToPlugin>>,
    /// Receives the result of the wake in progress. Wakes are sent one at a time.
    posted: Option<oneshot::Sender<Option<String>>>,
    shows_a_session: bool,
    hold: Option<String>,
}

impl PluginWindow {
    pub(super) fn start(
        rules: &'static PluginRules,
        client: ClientId,
        seat: Arc<Seat>,
        obstacle: &'static str,
    ) -> Arc<Self> {
        let window = Arc::new(Self { seat, rules, client, obstacle, plugin: Mutex::default() });
        window.seat.set_carrier(window.clone());
        window
    }

    pub async fn serve(&self, connection: &mut Connection) -> Result<()> {
        self.seat.note(Sign::Hook);
        say(connection, Value::Null, false).await;
        let (posts, mut to_post) = mpsc::unbounded_channel();
        *lock(&self.plugin) = Plugin {
            posts: Some(posts),
            hold: Some("held: it is starting".into()),
            ..Plugin::default()
        };
        let client = SeatEvent::Client { client: self.client, reports_turns: true };
        self.seat.report_or_log(vec![client, SeatEvent::Obstacle(None)]).await;

        let (reading, mut writing) = tokio::io::split(connection);
        let (mut reading, (news, mut to_report)) =
            (BufReader::new(reading), mpsc::unbounded_channel());
        let send = async {
            while let Some(post) = to_post.recv().await
                && wire::write(&mut writing, &post).await.is_ok()
            {}
        };
        // Reporting is separate from reading, since a wake holds the reporter until the plugin
        // answers.
        let report = async {
            while let Some(events) = to_report.recv().await {
                self.seat.report_or_log(events).await;
            }
        };
        let receive = async move {
            while let Ok(Some(message)) = wire::read(&mut reading).await {
                let _ = news.send(self.handle_message(message));
            }
        };
        tokio::select! {
            () = send => {}
            _ = async { tokio::join!(receive, report) } => {}
            () = self.seat.ended.cancelled() => {}
        }
        drop(to_post);
        self.seat
            .report_or_log(vec![SeatEvent::Obstacle(
                Some(self.obstacle.to_owned()).filter(|_| self.route().is_none()),
            )])
            .await;
        Ok(())
    }

    fn handle_message(&self, message: FromPlugin) -> Vec<SeatEvent> {
        let mut plugin = lock(&self.plugin);
        match message {
            FromPlugin::Standing { session, state, hold, is_unrestricted } => {
                (plugin.shows_a_session, plugin.hold) = (session.is_some(), hold);
                session
                    .map(SeatEvent::Conversation)
                    .into_iter()
                    .chain(is_unrestricted.map(SeatEvent::Unrestricted))
                    .chain([SeatEvent::State(state)])
                    .collect()
            }
            FromPlugin::Input { session, turn, text } => {
                [vec![SeatEvent::Conversation(session)], frame::inputs(&turn, &text)].concat()
            }
            FromPlugin::Ended { turn, error, detail, last_message } => {
                let end = match error.as_deref() {
                    None => TurnEnd::Completed { last_message, background_work: false },
                    Some(name) if name == self.rules.interruption => TurnEnd::Interrupted,
                    Some(_) => TurnEnd::Failed,
                };
                let blocker = error.and_then(|name| (self.rules.blocker_in_error)(&name, &detail));
                let blocked = blocker.map(SeatEvent::Blocked).into_iter();
                blocked.chain([SeatEvent::TurnEnded { turn, end }]).collect()
            }
            FromPlugin::Retrying { status } => {
                Vec::from_iter((self.rules.blocker_in_retry)(&status).map(SeatEvent::Blocked))
            }
            FromPlugin::Posted { failure } => {
                plugin.posted.take().map(|posted| posted.send(failure));
                Vec::new()
            }
            FromPlugin::Other => Vec::new(),
        }
    }
}

#[async_trait::async_trait]
impl Carrier for PluginWindow {
    fn room(&self) -> usize {
        if lock(&self.plugin).shows_a_session { limits::PAGE_BYTES } else { 0 }
    }

    fn route(&self) -> Option<Route> {
        lock(&self.plugin)
            .posts
            .as_ref()
            .filter(|posts| !posts.is_closed())
            .map(|_| self.rules.route)
    }

    async fn check(&self) -> Result<(), Failure> {
        lock(&self.plugin).hold.clone().map_or(Ok(()), |hold| Err(Failure::new(hold)))
    }

    async fn send(&self, wake: &Wake) -> Result<(), Failure> {
        let is_notice = matches!(wake.content, WakeContent::Notice);
        let text =
            if is_notice { frame::typed_notice(wake, true) } else { frame::text(wake, None) };
        let (posted, answer) = oneshot::channel();
        {
            let mut plugin = lock(&self.plugin);
            let sent = plugin
                .posts
                .as_ref()
                .and_then(|posts| posts.send(ToPlugin { wake: wake.id, text, is_notice }).ok());
            plugin.posted = sent.map(|()| posted);
        }
        answer
            .await
            .unwrap_or(Some("its plugin has gone".into()))
            .map_or(Ok(()), |cause| Err(Failure::new(cause)))
    }
}

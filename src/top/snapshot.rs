//! Reading all that `top` shows.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crewline_protocol::ops::{
    Approval, ChangedFiles, EntryKind, GetDiff, GetMergeQueue, GetOverview, GetUsage, Landing,
    ListAgents, ListLandings, Listed, Mode, Need, Presence, ReadLog, ReadTranscript, Task,
    TaskList, TaskStatus, Used,
};
use crewline_protocol::{Name, Result, first_words};
use jiff::Timestamp;
use serde::Serialize;

use crate::client::Client;
use crate::commands::log;

const MAX_EVENTS: usize = 200;
const MAX_PREVIEW_CHARS: usize = 200;
/// How many of an agent's newest transcript entries and messages are searched for its last words.
const RECENT_ENTRIES: u32 = 10;
/// How long the last words of an agent that is not busy are kept, since reading them opens its transcript.
const LAST_WORDS_TTL: Duration = Duration::from_secs(15);
/// How long a writer's changed files are kept, since reading them runs Git.
const CHANGES_TTL: Duration = Duration::from_secs(10);

#[derive(Serialize)]
pub struct Snapshot {
    pub team: Name,
    /// What needs the owner in all their teams, in the form of `get_overview`.
    pub approvals: Vec<Approval>,
    pub needs: Vec<Need>,
    /// More needs the owner than is listed.
    pub more: bool,
    pub agents: Vec<Agent>,
    /// The landings of the orders that are under way, and then earlier work that has not landed.
    pub landings: Vec<Landing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<History>,
}

#[derive(Serialize)]
pub struct Agent {
    #[serde(flatten)]
    pub listed: Listed,
    /// The titles of the tasks that it holds.
    pub tasks: Vec<String>,
    pub last_words: Option<String>,
    pub used_today: Option<Used>,
    /// The paired device that it is on.
    pub machine: Option<String>,
}

#[derive(Serialize)]
pub struct History {
    pub since: Timestamp,
    /// Oldest first.
    pub events: Vec<Event>,
    /// Earlier events are left out.
    pub more: bool,
}

#[derive(Serialize)]
pub struct Event {
    /// The id of the message or the task.
    pub id: String,
    pub at: Timestamp,
    pub text: String,
    /// The text is another owner's.
    pub foreign: bool,
}

struct LastWords {
    text: Option<String>,
    read_at: Instant,
    /// The agent's state and its count of turns, when they were read.
    activity: (Presence, i64),
}

pub struct Reader {
    pub(super) client: Client,
    since: Option<Timestamp>,
    last_words: HashMap<String, LastWords>,
    /// Each writer's changed files, and when they were read.
    changes: HashMap<String, (Option<ChangedFiles>, Instant)>,
}

impl Reader {
    pub fn new(client: &Client, since: Option<Timestamp>) -> Self {
        Self { client: client.clone(), since, last_words: HashMap::new(), changes: HashMap::new() }
    }

    /// Reads the team. No reply is confirmed, so no mail is marked read.
    pub async fn read(&mut self) -> Result<Snapshot> {
        let client = &self.client;
        let (roster, _) = client.call(ListAgents::default()).await?;
        // The overview has agents' machines only if it is given the team.
        let in_team = (!roster.agents.is_empty()).then(|| client.in_team(roster.team.to_string()));
        let (mut overview, _) = in_team.as_ref().unwrap_or(client).call(GetOverview {}).await?;
        let (usage, _) = client.call(GetUsage { days: Some(1), ..GetUsage::default() }).await?;
        let mut landings = client.call(ListLandings::default()).await?.0.results;
        let (queue, _) = client.call(GetMergeQueue {}).await?;
        // An order still lists its ready work after that has been landed.
        landings.retain(|it| {
            it.ready_commit.is_none()
                || queue.not_landed.iter().any(|entry| entry.landing.id == it.id)
        });
        for entry in queue.not_landed {
            if landings.iter().all(|it| it.id != entry.landing.id) {
                landings.push(entry.landing);
            }
        }
        let held = self.tasks([TaskStatus::Claimed, TaskStatus::Blocked], None).await?;
        let (mut agents, mut known) = (Vec::new(), std::mem::take(&mut self.last_words));
        self.changes.retain(|_, (_, read_at)| read_at.elapsed() < CHANGES_TTL);
        for mut listed in roster.agents {
            let name = listed.name.to_string();
            // The hub knows changed files from snapshots, and a spawned worktree has none.
            if listed.changed.is_none() && listed.headless == Some(Mode::Write) && !listed.foreign {
                listed.changed = self.read_changes(&name).await;
            }
            let used = usage.rows.iter().find(|row| row.name.as_ref() == Some(&name));
            let activity = (listed.state, used.map_or(0, |row| row.used.turns));
            let is_current = |words: &LastWords| {
                words.activity == activity
                    && listed.state != Presence::Busy
                    && words.read_at.elapsed() < LAST_WORDS_TTL
            };
            let words = match known.remove(&name).filter(is_current) {
                Some(words) => words,
                None => LastWords {
                    text: self.read_last_words(&name).await,
                    read_at: Instant::now(),
                    activity,
                },
            };
            let own = held
                .iter()
                .filter(|task| task.holder.as_ref().is_some_and(|it| it.as_str() == name));
            agents.push(Agent {
                tasks: own.map(|task| task.title.clone()).collect(),
                last_words: words.text.clone(),
                used_today: used.map(|row| row.used.clone()),
                machine: overview.machines.remove(&name),
                listed,
            });
            self.last_words.insert(name, words);
        }
        agents.sort_by_key(|agent| agent.listed.state == Presence::Gone);
        Ok(Snapshot {
            team: roster.team,
            approvals: overview.approvals,
            needs: overview.needs,
            more: overview.more,
            agents,
            landings,
            history: match self.since {
                Some(since) => Some(self.history(since).await?),
                None => None,
            },
        })
    }

    /// Returns `None` if the agent's checkout is on another machine, or has just been removed.
    async fn read_changes(&mut self, name: &str) -> Option<ChangedFiles> {
        if !self.changes.contains_key(name) {
            let diff = GetDiff { name: name.into(), stat: Some(true), offset: None };
            let changed = self.client.call(diff).await.ok().and_then(|it| it.0.changed);
            self.changes.insert(name.into(), (changed, Instant::now()));
        }
        self.changes[name].0.clone()
    }

    /// Returns the newer of an agent's last answer in its transcript and its last message. Either can be
    /// missing: the transcript may be on another machine, and the agent may just have been removed.
    async fn read_last_words(&self, name: &str) -> Option<String> {
        let limit = Some(RECENT_ENTRIES);
        let transcript = ReadTranscript { name: name.into(), limit, ..ReadTranscript::default() };
        let entries = self.client.call(transcript).await.map(|it| it.0.entries).unwrap_or_default();
        let mail = ReadLog {
            agent: Some(name.into()),
            limit,
            brief: Some(true),
            notices: Some(false),
            ..ReadLog::default()
        };
        let messages = self.client.call(mail).await.map(|it| it.0.messages).unwrap_or_default();
        let answers =
            entries.iter().filter(|it| it.kind == EntryKind::Answer).map(|it| (it.at, &it.text));
        let sent = messages.iter().map(|it| &it.message).filter(|it| it.from.as_str() == name);
        let (_, text) =
            answers.chain(sent.map(|it| (it.sent_at, &it.body))).max_by_key(|it| it.0)?;
        Some(first_words(text, MAX_PREVIEW_CHARS))
    }

    /// Lists the tasks with each status. Finished tasks come latest first, so `since` ends their list.
    async fn tasks(
        &self,
        statuses: [TaskStatus; 2],
        since: Option<Timestamp>,
    ) -> Result<Vec<Task>> {
        let (mut all, is_wanted) =
            (Vec::new(), |task: &Task| since.is_none_or(|it| task.updated_at >= it));
        for status in statuses {
            let mut skip = 0;
            while skip <= MAX_EVENTS {
                let list = TaskList {
                    status: Some(status.to_string()),
                    skip: Some(skip as u32),
                    ..TaskList::default()
                };
                let (page, _) = self.client.call(list).await?;
                let is_last = !page.more || !page.tasks.last().is_some_and(is_wanted);
                skip += page.tasks.len();
                all.extend(page.tasks.into_iter().filter(is_wanted));
                if is_last {
                    break;
                }
            }
        }
        Ok(all)
    }

    async fn history(&self, since: Timestamp) -> Result<History> {
        let limit = Some(MAX_EVENTS as u32 + 1);
        let query =
            ReadLog { limit, brief: Some(true), notices: Some(false), ..ReadLog::default() };
        let mail =
            log::newest(query, Some(since), &self.client).await?.messages.into_iter().map(|it| {
                Event {
                    id: it.message.id.to_string(),
                    at: it.message.sent_at,
                    foreign: it.message.foreign,
                    text: format!(
                        "{} → {}: {}",
                        it.message.from,
                        it.to,
                        first_words(&it.message.body, MAX_PREVIEW_CHARS)
                    ),
                }
            });
        let tasks = self.tasks([TaskStatus::Done, TaskStatus::Failed], Some(since)).await?;
        let tasks = tasks.into_iter().map(|task| {
            let holder = task.holder.map(|name| format!(" ({name})")).unwrap_or_default();
            let text = format!("Task {}{holder}: {}", task.status, task.title);
            Event { id: task.id.to_string(), at: task.updated_at, text, foreign: task.foreign }
        });
        let mut events = Vec::from_iter(mail.chain(tasks));
        events.sort_by_key(|event| event.at);
        let left_out = events.drain(..events.len().saturating_sub(MAX_EVENTS)).count();
        Ok(History { since, events, more: left_out > 0 })
    }
}

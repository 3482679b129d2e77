//! Following this machine's windows: recording their conversations, and taking snapshots.

use std::sync::Arc;
use std::time::SystemTime;

use crewline_protocol::ops::Identify;
use crewline_protocol::{Acting, AgentId, Result, Who};

use super::conversations::Conversation;
use super::turns::Recorder;
use super::{Activity, DAY, delete_old};
use crate::client::headless::own_vars;
use crate::git::snapshots::Occasion;
use crate::home::folder;
use crate::seats::moments::{Moment, MomentKind};
use crate::sys::process::Vars;
use crate::util::slow;

impl Activity {
    /// Runs for as long as the daemon does.
    pub async fn watch(self: &Arc<Self>) {
        let moments = async {
            let Some(mut moments) = self.seats.shared.moments.take_receiver() else { return };
            while let Some(moment) = moments.recv().await {
                tokio::spawn(self.clone().handle(moment));
            }
        };
        let upkeep = async {
            loop {
                let activity = self.clone();
                let _ = slow::off_thread(async move {
                    delete_old(&activity.home, SystemTime::now());
                    let owed = Conversation::all(&activity.home).filter(|it| it.usage.is_owed());
                    owed.for_each(|conversation| activity.counter.add(conversation.key()));
                    Ok(())
                })
                .await;
                tokio::time::sleep(DAY).await;
            }
        };
        tokio::join!(moments, upkeep, self.keep_counting());
    }

    async fn handle(self: Arc<Self>, moment: Moment) {
        let _in_order =
            self.checkouts.lock(folder::checkout(moment.cwd.as_ref()).unwrap_or_default()).await;
        let activity = self.clone();
        let handling = async move {
            let vars = moment.window.map(|window| window.vars()).filter(|vars| !vars.is_empty());
            let agent = match moment.kind {
                MomentKind::ConversationShown => None,
                _ => activity.agent_at(&moment.seat).await,
            };
            let occasion = match moment.kind {
                MomentKind::ConversationShown => None,
                MomentKind::TurnStarted => {
                    agent.map(|agent| Occasion::TurnStart { agent, at_ms: moment.at_ms })
                }
                MomentKind::TurnEnded => Some(Occasion::TurnEnd),
            };
            if let Some(occasion) = occasion {
                let (acting, vars) =
                    (Acting::new(Who::Owner), vars.clone().unwrap_or_else(own_vars));
                let recorder = Recorder {
                    home: activity.home.clone(),
                    hub: activity.hub.clone(),
                    acting,
                    vars,
                };
                recorder
                    .record_or_log(moment.cwd.clone().into(), moment.seat.clone(), occasion)
                    .await;
            }
            activity.record_conversation(&moment, agent, vars).await
        };
        if let Err(error) = slow::off_thread(handling).await {
            tracing::warn!(%error, "a conversation was not recorded");
        }
    }

    async fn agent_at(&self, seat: &str) -> Option<AgentId> {
        self.hub
            .ask_as(Acting::new(Who::Seat(seat.to_owned())), Identify::default())
            .await
            .ok()?
            .agent
    }

    async fn record_conversation(
        &self,
        moment: &Moment,
        agent: Option<AgentId>,
        vars: Option<Vars>,
    ) -> Result<()> {
        let Some(id) = moment.conversation.clone() else { return Ok(()) };
        let key = (moment.client, id);
        let stored = Conversation::load(&self.home, &key).ok().flatten();
        if stored.as_ref().is_some_and(|it| it.usage.is_headless()) {
            // An earlier window's turns come before the runner's, which are about to be skipped.
            self.count(&key, true).await?;
        }
        // The window of a shared server's conversation is not always known, and may have closed.
        let vars = vars.or(stored.map(|it| it.vars)).unwrap_or_else(own_vars);
        let Some(conversation) = Conversation::new(key.clone(), moment.cwd.clone().into(), &vars)
        else {
            return Ok(());
        };
        if agent.is_some() {
            self.counter.add(key);
        }
        conversation.save(&self.home, |usage| usage.open_in_window(moment.at_ms, agent)).map(drop)
    }
}

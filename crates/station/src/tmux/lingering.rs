//! Keeping a pane's screen briefly after its program exits, so that its last output can be read.

use std::time::Duration;

use crewline_protocol::Result;
use tokio::time::{Instant, sleep};

use super::Pane;

/// The option that marks a pane whose `remain-on-exit` was set by Crewline rather than the user.
const OPTION: &str = "@crewline.lingers";
/// How long tmux keeps a dead pane if no daemon closes it first.
const LINGER_SECONDS: u32 = 5;
/// How long tmux gets to draw the output of a program that has exited.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);

impl Pane {
    /// Makes the pane stay open briefly after its program exits. Does nothing if the pane would
    /// remain anyway, or if tmux is older than 3.2.
    pub async fn linger_on_exit(&self) -> Result<()> {
        if !self.has(&[("remain-on-exit", "off"), ("pane_dead", "0")]).await? {
            return Ok(());
        }
        let id = &*self.id;
        let close = format!(
            "run-shell -b -d {LINGER_SECONDS} -C \"if-shell -F -t {id} '##{{pane_dead}}' 'kill-pane -t {id}'\""
        );
        // The hook comes first, so that the rest is not run if tmux refuses it.
        let hook = ["set-hook", "-p", "-t", id, "pane-died", &close, ";"];
        let mark = ["set-option", "-p", "-t", id, OPTION, "1", ";"];
        let remain = ["set-option", "-p", "-t", id, "remain-on-exit", "on"];
        self.server.run(&[&hook[..], &mark, &remain].concat(), "").await.map(drop)
    }

    /// Undoes [`Self::linger_on_exit`], and closes the pane if only that has kept it open.
    pub async fn stop_lingering(&self) -> Result<()> {
        let id = &self.id;
        let undo = format!(
            "set-option -p -u -t {id} remain-on-exit ; set-hook -p -u -t {id} pane-died ; \
             set-option -p -u -t {id} {OPTION} ; if-shell -F -t {id} '#{{pane_dead}}' 'kill-pane -t {id}'"
        );
        let is_ours = self.condition(&[(OPTION, "1")]);
        self.server.run(&["if-shell", "-F", "-t", id, &is_ours, &undo], "").await.map(drop)
    }

    /// Waits until tmux shows all the output of a pane whose program has exited.
    pub async fn wait_until_drained(&self) {
        let deadline = Instant::now() + DRAIN_TIMEOUT;
        while Instant::now() < deadline && self.has(&[("pane_dead", "0")]).await.unwrap_or(false) {
            sleep(Duration::from_millis(10)).await;
        }
    }

    async fn has(&self, facts: &[(&str, &str)]) -> Result<bool> {
        let args = ["display-message", "-p", "-t", &self.id, &self.condition(facts)];
        Ok(self.server.run(&args, "").await?.trim() == "1")
    }
}

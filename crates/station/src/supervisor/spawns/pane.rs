//! Spawning an agent in a tmux pane, where it is a window like any other.

use crewline_protocol::ops::NamePane;
use crewline_protocol::{AgentId, Name, Result};

use super::{SpawnRecord, Spawns};
use crate::clients;
use crate::panes::Locator;
use crate::runner::{self, WindowCommand};
use crate::seats::Requester;
use crate::supervisor::Supervisor;
use crate::sys::files::write_private;
use crate::sys::process::Tree;
use crate::tmux::Server;
use crate::util::shell_word;

impl Supervisor {
    /// Starts the agent's client in a new tmux pane, and returns the pane's id.
    pub(super) async fn start_in_pane(
        &self,
        requester: &Requester,
        name: &Name,
        mut record: SpawnRecord,
    ) -> Result<String> {
        let (dir, mut vars) = (self.spawns.dir(record.agent), record.inherited.vars());
        crate::sys::files::make_private(&dir)?;
        let WindowCommand { program, args, vars: added } = runner::window(
            &record.binding,
            None,
            &record.inherited,
            &self.spawns.bridge_config.home,
            &dir,
        )
        .await?;
        let of_account =
            clients::adapter(record.binding.client)?.driver.account_vars(&record.binding, &vars);
        vars.extend(added);
        vars.insert(
            "CREWLINE_HOME".into(),
            self.spawns.bridge_config.home.path().to_string_lossy().into(),
        );

        // Use a script file, because tmux's arguments are visible to other users and tmux parses
        // them.
        let mut script = format!("rm -- \"$0\"\n{}", unset_script(of_account));
        script.extend(
            vars.keys()
                .filter(|name| is_valid_var_name(name) && !is_terminal_var(name))
                .map(|name| format!("export {name}={}\n", shell_word(&vars[name]))),
        );
        let words = [program.to_string_lossy().into_owned()].into_iter().chain(args);
        let words: Vec<_> = words.map(|word| shell_word(&word)).collect();
        script += &format!(
            "cd {} && exec {}\n",
            shell_word(&record.binding.cwd.to_string_lossy()),
            words.join(" ")
        );
        let path = dir.join("start.sh");
        write_private(&path, &script)?;

        let beside = requester.pane().await;
        let server =
            beside.as_ref().map_or_else(|| Server::of(&requester.context), |it| it.server.clone());
        let pane = server.open_pane(&path.to_string_lossy(), beside.as_ref()).await?;
        record.pane = Some(pane.root);
        self.spawns.save(&record)?;
        let locator = Locator { pane, has_tools: false };
        // Name the pane immediately, so that the name is there when the client has started.
        let naming = NamePane {
            name: Some(name.to_string()),
            pane: Some(locator.record()),
            ..NamePane::default()
        };
        self.hub.ask_for(requester, naming).await?;
        self.panes.reload().await.map(|()| locator.pane.id)
    }
}

/// Returns shell code that unsets the variables matching `patterns`, each `NAME` or `PREFIX*`.
///
/// A pane starts with the tmux server's variables, which may lead to another project's account.
fn unset_script(mut patterns: Vec<String>) -> String {
    patterns.retain(|pattern| is_valid_var_name(pattern.trim_end_matches('*')));
    patterns.extend(["CREWLINE_*", "XDG_*_HOME"].map(str::to_owned));
    let names = "$(awk 'BEGIN { for (name in ENVIRON) print name }')";
    format!(
        "for name in {names}; do case $name in ({}) unset \"$name\" ;; esac; done\n",
        patterns.join("|")
    )
}

fn is_valid_var_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Whether this is a terminal variable, which tmux sets for the pane itself.
fn is_terminal_var(name: &str) -> bool {
    name.starts_with("TERM") || ["COLORTERM", "COLUMNS", "LINES"].contains(&name)
}

impl Spawns {
    /// Ends the processes in the agent's pane. Returns whether the agent was spawned in a pane.
    pub(super) async fn end_pane(&self, agent: AgentId) -> bool {
        let root = self.record(agent).ok().flatten().and_then(|record| record.pane);
        if root.is_some_and(|root| root.is_alive()) {
            Tree::marked(|_| false).under(root).end().await;
        }
        root.is_some()
    }
}

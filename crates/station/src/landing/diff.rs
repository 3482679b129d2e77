//! Finding an agent's checkout, and the operation `diff`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crewline_protocol::ops::{
    ChangedFiles, Diff, FindConversations, GetDiff, GetRunner, Identify, Presence,
};
use crewline_protocol::{Address, AgentId, ClientId, Code, Error, Name, Result, limits};

use super::Landings;
use crate::attach::{Restrictions, patch, secrets_in};
use crate::git::worktree::{Target, Worktree, quote_paths};
use crate::home::folder;
use crate::seats::Requester;
use crate::seats::seat::Seat;
use crate::sys::process::Vars;
use crate::util::slow;

const MAX_NAMED_FILES: usize = 10;

pub(super) struct Author {
    pub agent: Option<AgentId>,
    pub team: Name,
    pub client: Option<ClientId>,
    pub worktree: Worktree,
}

/// Where one of the owner's agents works on this machine.
pub(crate) struct Workplace {
    pub agent: Option<AgentId>,
    pub team: Name,
    pub client: Option<ClientId>,
    pub cwd: PathBuf,
    pub seat: Option<Arc<Seat>>,
    /// The folder comes from this machine's record of a spawn, and not from the hub.
    is_spawned: bool,
}

impl Landings {
    pub(crate) async fn workplace(
        &self,
        requester: &Requester,
        address: &str,
    ) -> Result<Workplace> {
        let (hub, name) = (&self.supervisor.hub, address.to_owned());
        let identity = hub.ask_for(requester, Identify { name: Some(name.clone()) }).await?;
        let binding = identity.agent.and_then(|agent| self.supervisor.binding_of(agent));
        let seat = identity.seat.and_then(|key| self.supervisor.seats.get(&key));
        let (cwd, client) = match (&binding, &seat) {
            (Some(binding), _) => (binding.cwd.clone(), Some(binding.client)),
            (None, Some(seat)) => (seat.cwd().into(), Some(seat.client())),
            (None, None) => match hub.ask_for(requester, GetRunner { name }).await {
                Ok(runner) if runner.device == self.home().device_id()? => {
                    (runner.cwd.into(), Some(runner.client))
                }
                _ => self.closed_window(requester, &identity.team, address).await?,
            },
        };
        let (agent, team, is_spawned) = (identity.agent, identity.team, binding.is_some());
        Ok(Workplace { agent, team, client, cwd, seat, is_spawned })
    }

    /// Finds the checkout of an agent that the caller may reach.
    pub(super) async fn author(
        &self,
        requester: &Requester,
        address: &str,
        vars: &Vars,
    ) -> Result<Author> {
        let Workplace { agent, team, client, cwd, is_spawned, .. } =
            self.workplace(requester, address).await?;
        let is_spawned_for_owner = is_spawned
            && self.supervisor.hub.ask_for(requester, Identify::default()).await?.agent.is_none();
        // Otherwise a model, or a hub that names a folder, could reach any of the user's repositories.
        if !is_spawned_for_owner && folder::of(&cwd).root != folder::of(&requester.cwd()).root {
            let cause =
                format!("{address} works in {}, which is not in this repository", cwd.display());
            return Err(Error::new(Code::NoWorktree, cause)
                .hint("Run it in that repository, on that agent's machine."));
        }
        Ok(Author { agent, team, client, worktree: self.checkout_at(&cwd, requester, vars).await? })
    }

    /// Whether an agent's checkout still has exactly the files of `commit`.
    pub(crate) async fn has_files_of(
        &self,
        requester: &Requester,
        name: &str,
        commit: &str,
    ) -> Result<bool> {
        let vars = &requester.vars();
        let worktree = self.author(requester, name, vars).await?.worktree;
        let (now, repository) = (worktree.snapshot(vars).await?.commit, Target::new(&worktree, ""));
        // The commit comes from the hub, and must not pass for an option.
        let is_a_hash = commit.bytes().all(|byte| byte.is_ascii_hexdigit());
        Ok(is_a_hash
            && repository.changed(commit, &now, vars).await.is_ok_and(|files| files.is_empty()))
    }

    /// Returns the folder and the client of a window that has been closed on this machine.
    async fn closed_window(
        &self,
        requester: &Requester,
        team: &Name,
        address: &str,
    ) -> Result<(PathBuf, Option<ClientId>)> {
        let (_, address) = Address::parse_with_team(address)?;
        let in_team = Requester { team: Some(team.to_string()), ..requester.clone() };
        let mut agents = self.supervisor.hub.all_agents(&in_team).await?.into_iter();
        let agent = agents
            .find(|it| matches!(&address, Address::Agent(name) if name.key() == it.name.key()));
        let find = FindConversations { name: address.to_string() };
        let here =
            self.supervisor.hub.ask_for(&in_team, find).await.map(|it| it.here).unwrap_or_default();
        let found = agent
            .filter(|it| it.state == Presence::Gone)
            .filter(|it| here.iter().any(|(_, id)| it.conversation.as_ref() == Some(id)))
            .and_then(|it| Some((it.cwd?.into(), it.client)));
        found.ok_or_else(|| {
            Error::new(Code::NoWorktree, format!("{address} has no checkout on this machine"))
                .hint("Run it on that agent's machine.")
        })
    }

    pub(crate) async fn checkout_at(
        &self,
        cwd: &Path,
        requester: &Requester,
        vars: &Vars,
    ) -> Result<Worktree> {
        match Worktree::containing(self.home(), cwd) {
            Some(worktree) => Ok(worktree),
            None => {
                Worktree::of_user(
                    cwd,
                    &folder::checkout(&requester.cwd()).unwrap_or(cwd.to_owned()),
                    vars,
                )
                .await
            }
        }
    }

    pub async fn diff(self: &Arc<Self>, requester: &Requester, input: GetDiff) -> Result<Diff> {
        let (landings, requester) = (self.clone(), requester.clone());
        slow::off_thread(slow::step("reading the changes", async move {
            landings.read_diff(&requester, input).await
        }))
        .await
    }

    async fn read_diff(&self, requester: &Requester, input: GetDiff) -> Result<Diff> {
        let vars = &requester.vars();
        let Author { agent, worktree, .. } = self.author(requester, &input.name, vars).await?;
        let (snapshot, repository) = (worktree.snapshot(vars).await?, Target::new(&worktree, ""));
        let (base, mut left_out) = (worktree.own_base(&snapshot, vars).await?, snapshot.left_out);
        let mut from = base.clone();
        if let Some(agent) = agent.filter(|_| worktree.is_main())
            && let Some(own) =
                self.supervisor.activity.files_changed_by(agent, &worktree.path, vars).await?
        {
            // Others work here too, so their files are made the same on both sides.
            let is_own = |path: &Path| own.contains(&*path.to_string_lossy());
            let mut others = repository.changed(&base, &snapshot.commit, vars).await?;
            others.retain(|path| !is_own(path));
            let note =
                format!("the files that changed outside its turns ({})", quote_paths(&others));
            left_out.extend((!others.is_empty()).then_some(note));
            from = repository.undoing(&base, &snapshot.commit, is_own, vars).await?;
        }
        let format = if input.stat == Some(true) { "--stat=100" } else { "--patch" };
        let mut diff = repository.diff(&from, &snapshot.commit, &[format], vars).await?;
        let mut changed = None;
        if input.stat == Some(true) {
            let paths = repository.changed(&from, &snapshot.commit, vars).await?;
            let files = paths.iter().take(MAX_NAMED_FILES).map(|it| it.to_string_lossy().into());
            changed = Some(ChangedFiles { files: files.collect(), total: paths.len() });
        }
        let is_agent =
            self.supervisor.hub.ask_for(requester, Identify::default()).await?.agent.is_some();
        if is_agent && input.stat != Some(true) {
            // This runs outside the agent's sandbox, so it follows the rules of attachments.
            let top = folder::checkout(&requester.cwd()).unwrap_or(worktree.source.clone());
            let restrictions = Restrictions::of(requester.pid, &top, &requester.context)?;
            let uncommitted =
                repository.diff(&snapshot.head, &snapshot.commit, &[format], vars).await?;
            let patches = patch::split(&diff);
            let secrets = secrets_in(&patches, &patch::split(&uncommitted), &restrictions, &top);
            let names = Vec::from_iter(secrets.keys());
            left_out.extend(
                (!names.is_empty())
                    .then(|| format!("possibly secret files ({})", quote_paths(&names))),
            );
            diff = patches
                .iter()
                .filter(|it| !secrets.contains_key(&it.path))
                .map(|it| it.text)
                .collect();
        }
        let offset = input.offset.unwrap_or(0);
        let rest = diff.get(offset..).ok_or_else(|| {
            Error::new(Code::InvalidInput, "`offset` is not in the diff, which may have changed")
                .hint("Start again, with no offset.")
        })?;
        // JSON's escapes can make a diff much longer, so a model gets half of its page.
        let page = limits::start_of(
            rest,
            requester.acting.page_bytes.map_or(limits::BODY_BYTES, |bytes| bytes / 2),
        );
        let next_offset = (page.len() < rest.len()).then_some(offset + page.len());
        Ok(Diff { base, diff: page.to_owned(), changed, left_out, next_offset })
    }
}

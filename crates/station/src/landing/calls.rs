//! The operations `review`, `land` and `work`: checking a call, and making an order of it.

use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{
    self, Identify, Land, LandOptions, ListLandings, Mode, Op, OpName, OpenOrder, OrderKind,
    RequestReview, StartWork, parse_input, to_json,
};
use crewline_protocol::{
    Acting, Address, Answer, Call, ClientId, Code, Error, Name, Result, limits, setting,
};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Landings;
use super::order::{Caller, Check, Order, Place, Reviewer, Rules, SIGNING_VARS};
use crate::client::headless::{Binding, Inherited};
use crate::clients::{self, ClientNames};
use crate::git::worktree::{Kind, Target, Worktree};
use crate::project::Project;
use crate::runner;
use crate::seats::Requester;
use crate::sys::process::Vars;
use crate::util::{lock, slow};

const DEFAULT_ROUNDS: u32 = 3;
const DEFAULT_JOBS: u32 = 3;

/// The inputs of the three operations, in one shape.
struct Asked {
    kind: OrderKind,
    names: Vec<String>,
    work: StartWork,
}

impl Asked {
    fn parse(op: OpName, input: &Value) -> Result<Self> {
        let (kind, names, options) = match op {
            OpName::StartWork => {
                return Ok(Self {
                    kind: OrderKind::Work,
                    names: Vec::new(),
                    work: parse_input(input)?,
                });
            }
            OpName::Land => {
                parse_input(input).map(|it: Land| (OrderKind::Land, it.name, it.options))?
            }
            _ => {
                let RequestReview { name, by, .. } = parse_input(input)?;
                (OrderKind::Review, name, LandOptions { by, ..LandOptions::default() })
            }
        };
        let mut unique: Vec<String> = Vec::new();
        for name in names.split(',').map(str::trim).take(limits::LANDINGS + 1) {
            if !unique.iter().any(|it| it.eq_ignore_ascii_case(name)) {
                unique.push(name.to_owned());
            }
        }
        Ok(Self { kind, names: unique, work: StartWork { options, ..StartWork::default() } })
    }

    /// Refuses what only the owner may ask for.
    fn check_for_agent(&self) -> Result<()> {
        let LandOptions { by, no_review, check, no_check, .. } = &self.work.options;
        let owners = [
            ("waive the review", *no_review == Some(true)),
            ("waive the check", *no_check == Some(true)),
            ("choose the check", check.is_some()),
            ("choose the reviewer of what lands", by.is_some() && self.kind == OrderKind::Land),
            ("name several agents", self.names.len() > 1),
        ];
        let refused = owners.iter().find(|(_, is_asked)| *is_asked);
        refused.map_or(Ok(()), |(what, _)| {
            Err(Error::new(Code::Forbidden, format!("only the owner may {what}")))
        })
    }
}

impl Landings {
    /// Starts an order, and waits for its end for as long as the call allows.
    pub async fn order(
        self: &Arc<Self>,
        requester: &Requester,
        op: OpName,
        input: &Value,
    ) -> Result<Answer> {
        let (asked, mut wait) = (Asked::parse(op, input)?, op.wait_of(input)?);
        // A retry gets the same id, and so the same order.
        let key =
            input["key"].as_str().map_or_else(|| fastrand::u128(..).to_string(), str::to_owned);
        let id = format!(
            "{:x}",
            Sha256::digest(to_json((op, key, &asked.names, &asked.work)).to_string())
        )[..20]
            .to_owned();
        let own = self.supervisor.hub.ask_for(requester, Identify::default()).await?.agent;
        if let Some((own, name)) = own.zip(asked.names.first().filter(|_| op == OpName::Land))
            && self
                .supervisor
                .hub
                .ask_for(requester, Identify { name: Some(name.clone()) })
                .await
                .is_ok_and(|it| it.agent == Some(own))
        {
            // An agent's work is taken once its turn has ended.
            wait = Duration::ZERO;
        }
        // A task of its own, so that a caller who hangs up leaves no order half opened.
        let (landings, caller) = (self.clone(), requester.clone());
        let opening =
            tokio::spawn(slow::off_thread(async move { landings.open(&caller, asked, id).await }));
        let orders =
            slow::step("reading the repository", opening).await.map_err(Error::internal)??;

        let list =
            ListLandings { orders: Some(orders), after: None, wait_s: Some(wait.as_secs_f64()) };
        let call =
            Call { op: ListLandings::NAME, input: to_json(list), acting: requester.acting.clone() };
        let mut answer = self.supervisor.hub.call(call).await?;
        if own.is_some() && answer.output["is_over"] == false {
            answer.output["hint"] =
                "It goes on, and its result will wake you. End your turn rather than poll.".into();
        }
        Ok(answer)
    }

    /// Opens the order unless it exists, and returns the orders that the caller is to follow.
    async fn open(
        self: &Arc<Self>,
        requester: &Requester,
        asked: Asked,
        id: String,
    ) -> Result<Vec<String>> {
        let (hub, _opening) = (&self.supervisor.hub, self.opening.lock(id.clone()).await);
        let requester = &Requester {
            acting: Acting { page_bytes: None, ..requester.acting.clone() },
            ..requester.clone()
        };
        let known = hub
            .ask_for(
                requester,
                ListLandings { orders: Some(vec![id.clone()]), ..ListLandings::default() },
            )
            .await?;
        if !known.results.is_empty() {
            return Ok(known.orders);
        }
        let order = self.plan(requester, &asked, id).await?;
        let branches = order.places.iter().map(|place| place.target.branch.clone());
        let open = OpenOrder {
            order: order.id.clone(),
            kind: order.kind,
            authors: asked.names.iter().cloned().zip(branches.clone()).collect(),
            tasks: asked.work.tasks.unwrap_or_default(),
            into: branches.take(1).collect(),
            flags: order.rules.work_flags(),
            keeps_verdict: order.rules.reviewer.is_some() && asked.work.options.by.is_none(),
        };
        // Save first: a file that the hub does not know is only deleted, but the reverse could not run.
        order.save(&self.folder)?;
        let opened = hub.ask_for(requester, open).await.map(|it: ops::Landings| it.orders);
        // After an outage, the hub may have the order all the same.
        if opened.as_ref().map_or_else(Error::is_outage, |orders| orders.contains(&order.id)) {
            if !lock(&self.orders).contains_key(&order.id) {
                self.queues.delete_unused(&order.vars()).await;
                self.start(order);
            }
        } else {
            order.delete(&self.folder)?;
        }
        opened
    }

    async fn plan(&self, requester: &Requester, asked: &Asked, id: String) -> Result<Order> {
        let (supervisor, options) = (&self.supervisor, &asked.work.options);
        let identity = supervisor.hub.ask_for(requester, Identify::default()).await?;
        let caller = match identity.agent {
            None => Caller::Owner,
            Some(_) if requester.acting.who.is_turn() => Caller::Turn,
            Some(_) => Caller::Window,
        };
        if caller != Caller::Owner {
            asked.check_for_agent()?;
        }
        let (mut vars, mut team, mut places) = (requester.vars(), identity.team, Vec::new());
        let mut authors_clients = Vec::new();
        for name in &asked.names {
            let author = self.author(requester, name, &vars).await?;
            if !places.is_empty() && author.team != team {
                return Err(Error::new(Code::Usage, "those agents are in different teams")
                    .hint("Land one team's at a time."));
            }
            team = author.team;
            authors_clients.extend(author.client);
            places.push(place_of(asked, name, author.worktree, &vars).await?);
        }
        if asked.kind == OrderKind::Work {
            places.push(self.place_of_work(requester, options, &vars).await?);
        }
        let rules = self.rules(asked, caller, &team, &authors_clients)?;
        for place in places.iter().filter(|_| asked.kind != OrderKind::Review) {
            let project = Project::at(self.home(), &place.target.source)?;
            project.check_trusted()?;
            rules.check.command(&project)?;
            place.target.check_identity(&vars).await?;
        }

        let mut used = [&rules.clients[..], &authors_clients].concat();
        used.extend(
            rules.reviewer.iter().filter_map(|it| {
                if let Reviewer::Client(client) = it { Some(*client) } else { None }
            }),
        );
        used.retain(|client| {
            clients::adapter(*client).is_ok()
                && (rules.reviewer.is_some() || asked.kind == OrderKind::Work)
        });
        let signing_vars = vars.iter().filter(|(name, _)| SIGNING_VARS.contains(&name.as_str()));
        let signing_vars =
            signing_vars.map(|(name, value)| (name.clone(), value.clone())).collect();
        for client in &used {
            vars = supervisor.vars_for(*client, requester).await?;
        }
        for client in rules.clients.iter().filter(|_| asked.kind == OrderKind::Work) {
            runner::check(*client, Mode::Write, &vars)?;
        }
        let cwd = requester.cwd();
        let bindings = Vec::from_iter(
            used.iter().map(|client| Binding::new(*client, Mode::Write, cwd.clone())),
        );
        let added =
            supervisor.seats.config().current().get(setting::HEADLESS_ENV, Some(team.as_str())).0;
        let inherited = Inherited::of_several(&bindings, &vars, &added)?.into();
        Ok(Order {
            id,
            kind: asked.kind,
            team,
            cwd,
            caller,
            places,
            rules,
            inherited,
            signing_vars,
            cleaning: Default::default(),
            limited: Default::default(),
        })
    }

    async fn place_of_work(
        &self,
        requester: &Requester,
        options: &LandOptions,
        vars: &Vars,
    ) -> Result<Place> {
        let here = self.checkout_at(&requester.cwd(), requester, vars).await?;
        let branch = options.into.as_ref().unwrap_or(&here.branch);
        if branch.is_empty() {
            return Err(Error::new(Code::Usage, "this checkout is on no branch")
                .hint("Name the branch to land on with --into."));
        }
        let mut target = Target::new(&here, branch);
        if here.kind == Kind::Users {
            // Workers take their settings from the checkout that the owner is in.
            target.source = here.path;
        }
        Ok(Place { worktree: None, start: target.tip(vars).await?, target })
    }

    fn rules(
        &self,
        asked: &Asked,
        caller: Caller,
        team: &Name,
        authors_clients: &[ClientId],
    ) -> Result<Rules> {
        let (StartWork { with, jobs, no_land, options, .. }, config) =
            (&asked.work, self.supervisor.seats.config().current());
        let usage = |cause: &str, hint: &str| Err(Error::new(Code::Usage, cause).hint(hint));
        let named = with
            .clone()
            .filter(|it| !it.is_empty())
            .unwrap_or(config.get(setting::WORK_WITH, Some(team.as_str())).0);
        let clients = named.iter().map(|name| worker_client(name)).collect::<Result<Vec<_>>>()?;
        if clients.is_empty() && asked.kind == OrderKind::Work {
            return usage(
                "no clients have been chosen for this team's work",
                "Name them once, with --with.",
            );
        }
        let usual =
            Some(config.get(setting::REVIEWER, Some(team.as_str()))).filter(|it| !it.is_empty());
        let (usual, chosen) = (
            usual.as_deref().map(reviewer).transpose()?,
            options.by.as_deref().map(reviewer).transpose()?,
        );
        if let Some(Reviewer::Client(client)) = chosen.as_ref().filter(|_| caller != Caller::Owner)
            && !clients.iter().chain(authors_clients).any(|it| it == client)
            && !matches!(usual, Some(Reviewer::Client(it)) if it == *client)
        {
            let cause = format!("the owner has not named {} for this team's code", client.title());
            return Err(Error::new(Code::Forbidden, cause)
                .hint("Leave `by` out. The owner can add it to the setting workWith."));
        }
        let check = match (&options.check, options.no_check == Some(true)) {
            (Some(_), true) => {
                return usage("both a check and no check were asked for", "Give one of them.");
            }
            (Some(command), false) => Check::Command(command.clone()),
            (None, true) => Check::Waived,
            (None, false) => Check::Projects,
        };
        let (rounds, jobs) =
            (options.rounds.unwrap_or(DEFAULT_ROUNDS), jobs.unwrap_or(DEFAULT_JOBS));
        if rounds > limits::ROUNDS || jobs == 0 {
            let cause = format!(
                "`rounds` can be at most {}, and `jobs` must be at least 1",
                limits::ROUNDS
            );
            return Err(Error::new(Code::InvalidInput, cause));
        }
        Ok(Rules {
            check,
            reviewer: Some(chosen.or(usual).unwrap_or(Reviewer::Other))
                .filter(|_| options.no_review != Some(true)),
            clients,
            rounds: rounds as usize,
            jobs: if asked.kind == OrderKind::Work { jobs as usize } else { limits::LANDINGS },
            lands: *no_land != Some(true),
            keeps_worktree: options.keep == Some(true),
            is_advisory: caller != Caller::Owner && options.by.is_some(),
            into: options.into.clone(),
        })
    }
}

async fn place_of(asked: &Asked, name: &str, worktree: Worktree, vars: &Vars) -> Result<Place> {
    let branch =
        asked.work.options.into.as_deref().or(worktree.source_branch()).unwrap_or_default();
    let target = Target::new(&worktree, branch);
    if asked.kind == OrderKind::Review {
        let target = if worktree.is_main() { Target::new(&worktree, "") } else { target };
        return Ok(Place { worktree: Some(worktree), target, start: String::new() });
    }
    if worktree.is_main() || worktree.branch.is_empty() || worktree.branch == target.branch {
        let cause = format!(
            "{name} has no worktree and branch of its own: it works in {}",
            worktree.path.display()
        );
        return Err(Error::new(Code::NoWorktree, cause));
    }
    if branch.is_empty() {
        let cause = format!("{name} was not started from a local branch");
        return Err(Error::new(Code::Usage, cause).hint("Name the branch to land on with --into."));
    }
    Ok(Place { worktree: Some(worktree), start: target.tip(vars).await?, target })
}

/// Parses the name of a client that can work in a worktree.
fn worker_client(name: &str) -> Result<ClientId> {
    let client = clients::parse(name)?;
    if clients::adapter(client)?.runs_elsewhere {
        let cause = format!(
            "{} works in a folder of its own, and would not use a worktree",
            client.title()
        );
        return Err(Error::new(Code::Usage, cause).hint("Choose another client."));
    }
    Ok(client)
}

fn reviewer(name: &str) -> Result<Reviewer> {
    if clients::parse(name).is_ok() {
        return worker_client(name).map(Reviewer::Client);
    }
    match Address::parse_with_team(name)? {
        (None, Address::Agent(name)) => Ok(Reviewer::Agent(name)),
        _ => Err(Error::new(
            Code::InvalidInput,
            "a reviewer is a client, or one agent of the author's team",
        )),
    }
}

impl Check {
    /// The command to run, or `None` if the owner has waived the check.
    pub(super) fn command(&self, project: &Project) -> Result<Option<String>> {
        match self {
            Self::Waived => Ok(None),
            Self::Command(command) => Ok(Some(command.clone())),
            Self::Projects => project
                .in_force()
                .check
                .map(Some)
                .ok_or_else(|| Error::new(Code::NoCheck, "the project has no check")),
        }
    }
}

//! How the cost of `talk all` grows with the number of answers.

use crewline_rig::Connection;
use serde_json::json;

use crate::crewline::{Daemon, messages};
use crate::report::{Row, Target, Unit};
use crate::timing::Rounds;
use crate::{Programs, Result, process};

const ROUNDS: Rounds = Rounds { warm_up: 1, measured: 7 };
const ANSWER_BYTES: usize = 20_000;

struct Team {
    asker: Connection,
    members: Vec<Connection>,
}

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let daemon = Daemon::warm(programs)?;
    let (mut large, mut small) = (Team::new(&daemon, 400)?, Team::new(&daemon, 40)?);
    let cpu_of = |team: &mut Team| {
        // Wait until the last round's mail is indexed. The hub's next upkeep is then seconds away.
        daemon.wait_for_index()?;
        process::cpu_during(daemon.pid(), || team.ask_all())
    };
    let (ours, theirs) = ROUNDS.interleave(|_| cpu_of(&mut large), |_| cpu_of(&mut small))?;
    let row = Row::median("CPU for `talk all` with 400 answers", Unit::Milliseconds, &ours);
    Ok(vec![row.against("40 answers", &theirs).target(Target::RatioAtMost(12.0))])
}

impl Team {
    fn new(daemon: &Daemon, size: usize) -> Result<Self> {
        let connect = |name: &str| daemon.connect_in(&format!("of-{size}"), name);
        let members = (0..size).map(|number| connect(&format!("member-{number}")));
        Ok(Self { members: members.collect::<Result<_>>()?, asker: connect("asker")? })
    }

    /// Asks all members, who answer one at a time so that each answer rouses the asker's wait.
    fn ask_all(&mut self) -> Result<()> {
        let answer = "All is well. ".repeat(ANSWER_BYTES / 13);
        self.asker.begin("talk", &json!({"to": "all", "body": "Well?", "timeout_s": 600}))?;
        let inbox = self.members[0].call("get_inbox", &json!({"wait_s": 30}))?;
        let id = &messages(&inbox).last().ok_or("the question did not come")?["id"];
        for member in &mut self.members {
            member.call("reply", &json!({"id": id, "body": answer}))?;
        }
        let talked = self.asker.read()?.json()?;
        let results = talked["results"].as_array().into_iter().flatten();
        match results.filter(|it| it["response"] == answer).count() == self.members.len() {
            true => Ok(()),
            false => Err("an answer is missing".into()),
        }
    }
}

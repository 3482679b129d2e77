//! What hooks add to one tool call when there is no mail.
//!
//! Gemini CLI runs one after every tool. Claude Code runs one only before Crewline's own tools, and
//! Codex and opencode run none. hcom runs two for every tool.

use std::cell::RefCell;
use std::process::Command;

use serde_json::{Value, json};

use crate::crewline::Daemon;
use crate::fake_client::FakeClient;
use crate::hcom::Hcom;
use crate::report::{Row, Unit};
use crate::timing::{self, Rounds};
use crate::{Programs, Result};

const ROUNDS: Rounds = Rounds { warm_up: 20, measured: 300 };

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let (daemon, hcom) = (Daemon::warm(programs)?, Hcom::start(programs)?);
    let (client, cwd) = (RefCell::new(FakeClient::start()?), std::env::current_dir()?);
    let run = |command: Command, event: &str, tool: &str| {
        let input = json!({
            "hook_event_name": event, "session_id": "bench", "cwd": cwd,
            "tool_name": tool, "tool_input": {}, "tool_response": {},
        });
        let input = input.to_string();
        Result::Ok(timing::paced(&[daemon.pid()], || client.borrow_mut().run(&command, &input))?.1)
    };
    let hcoms = |_| {
        let before = run(hcom.command(&["pre"]), "PreToolUse", "Read")?.0;
        Ok(before + run(hcom.command(&["post"]), "PostToolUse", "Read")?.0)
    };
    let row = |measure, event, tool, is_right: fn(&str) -> bool| {
        let hook = |_| match run(daemon.command(&["hook"]), event, tool)? {
            (time, printed) if is_right(&printed) => Ok(time),
            (_, printed) => Err(format!("the hook printed {printed:?}").into()),
        };
        let (ours, theirs) = ROUNDS.interleave(hook, hcoms)?;
        let row = Row::median(measure, Unit::Milliseconds, &ours).against("hcom's two", &theirs);
        Result::Ok(row)
    };

    // The fake client joins the team with its first call.
    run(daemon.command(&["list"]), "", "")?;
    let own_tool = "mcp__plugin_crewline_crewline__list_agents";
    let rows = vec![
        row("Claude Code's hook, before a Crewline tool", "PreToolUse", own_tool, |it| {
            it.contains("allow")
        })?,
        row("Gemini CLI's hook, after any tool", "AfterTool", "read_file", str::is_empty)?,
    ];
    // A hook fails silently, so check that the daemon received the events.
    let state: Value = daemon.run(&["list"])?["agents"][0]["state"].take();
    if state != "busy" {
        return Err(format!("after its hooks the client is {state}").into());
    }
    Ok(rows)
}

//! A turn's client process: starting it, reading what it prints, and ending it.

use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use crewline_protocol::envelope::Grant;
use crewline_protocol::ops::{NoteTurn, Turn, TurnEnding};
use crewline_protocol::{Code, Error, Result};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, Command};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::account::Account;
use super::adapter::{self, Input, Launch, Reader, Setting, TurnSetting};
use super::environment::{RUN_VAR, TOKEN_VAR};
use super::lines::{self, Line};
use super::turn::stop_order;
use super::{Runner, prompt};
use crate::process::{self, Tree, Vars};
use crate::{lock, wire};

const NOTE_EVERY: Duration = Duration::from_millis(500);
/// How long a client may take to exit once its input is closed at the end of a dialogue.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);
/// Whoever has just started the daemon may be about to call with the secrets.
const SECRET_PATIENCE: Duration = Duration::from_secs(3);

type Verdict = (TurnEnding, Option<String>);

pub async fn attend(runner: &Runner, turn: &Turn, account: &mut Account) -> Result<Verdict> {
    let Runner { binding, way_back, .. } = runner;
    let adapter = adapter::of(binding.client)?;
    let limit = binding.timeout.unwrap_or(Duration::from_secs(turn.timeout_s.unsigned_abs()));
    let (vars, scratch) = (environment(runner, turn).await?, runner.state.folder("turn")?);
    let program = adapter::check(binding.client, binding.mode, &vars)?;
    if !binding.cwd.is_dir() {
        return Err(Error::file("enter", &binding.cwd, "the agent's folder is gone"));
    }
    let is_confined = turn.access == Some(Grant::Confined);
    if is_confined {
        // The client may have been replaced, or a home moved, since it was bound.
        super::confinement::check_apart(binding, &way_back.home, &vars).await?;
    }
    let (run, prompt) = (runner.run(), prompt::of(turn, binding.mode, adapter));
    let Launch { command, input, mut reader } = (adapter.turn)(
        &Setting {
            binding,
            conversation: turn.conversation.as_deref(),
            vars: &vars,
            scratch: &scratch,
            is_confined,
        },
        &TurnSetting {
            prompt: &prompt,
            way_back,
            agent: run.agent_id,
            team: &run.team,
            timeout: limit,
        },
    )?;
    let mut child = Command::new(&program)
        .args(command.args)
        .env_clear()
        .envs(vars.iter().chain(&command.vars))
        .env("PWD", &binding.cwd)
        .current_dir(&binding.cwd)
        // So that Ctrl-C reaches only the runner, which ends the turn in good order.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|cause| Error::file("run", &program, cause))?;
    let (mark, root) = (vars[RUN_VAR].clone(), child.id().and_then(process::info));
    let tree = Tree::marked(move |it| it == mark).under(root.map(|info| info.process));

    let mut pipes = Pipes::of(&mut child, input, prompt);
    let cut_short =
        follow(runner, turn, limit, (&mut child, &mut pipes), &mut *reader, account).await;
    let rest = async {
        while let Some(line) = pipes.lines.recv().await {
            read(line, &mut *reader, account);
        }
    };
    // A process that has escaped the tree may hold the pipes open for ever.
    tokio::join!(tree.end(), async { drop(timeout(Tree::GRACE + EXIT_PATIENCE, rest).await) });
    let exit = timeout(EXIT_PATIENCE, child.wait()).await.ok().and_then(Result::ok);
    reader.finish(account);
    let _ = std::fs::remove_dir_all(&scratch);
    let was_killed = exit.is_none_or(|exit| exit.code().is_none());
    Ok(match (account.verdict(&describe(exit), was_killed), cut_short) {
        // A client can be slow to exit when its work is done.
        (done @ (TurnEnding::Completed, _), _) => done,
        (verdict, cut_short) => cut_short.unwrap_or(verdict),
    })
}

/// Reads the client until it exits, or else gives why it is to be ended.
async fn follow(
    runner: &Runner,
    turn: &Turn,
    limit: Duration,
    (child, pipes): (&mut Child, &mut Pipes),
    reader: &mut dyn Reader,
    account: &mut Account,
) -> Option<Verdict> {
    let (notes, noted) = watch::channel(None);
    let mut stop = std::pin::pin!(async {
        tokio::select! {
            () = runner.ending.cancelled() => {}
            () = stop_order(runner, turn) => {}
            () = pass_notes_on(runner, noted) => {}
        }
    });
    let deadline = Instant::now() + limit;
    let (mut leave_at, mut note_at, mut next_note) = (None, None, Instant::now());
    loop {
        tokio::select! {
            _ = child.wait() => return None,
            () = &mut stop => return Some((TurnEnding::Interrupted, None)),
            () = sleep_until(deadline) => {
                let what = format!("it was ended after {} s", limit.as_secs_f64());
                return Some((TurnEnding::Failed, Some(account.with_complaint(&what))));
            }
            () = sleep_until(leave_at.unwrap_or(deadline)), if leave_at.is_some() => return None,
            () = sleep_until(note_at.unwrap_or(deadline)), if note_at.is_some() => {
                let (conversation, output) = (account.conversation.clone(), account.output());
                notes.send_replace(Some(NoteTurn { turn: turn.id, conversation, output }));
                (note_at, next_note) = (None, Instant::now() + NOTE_EVERY);
            }
            Some(line) = pipes.lines.recv() => {
                read(line, reader, account);
                if account.must_end {
                    return None;
                }
                for said in account.to_say.drain(..) {
                    match (said, &pipes.input) {
                        (Some(line), Some(input)) => drop(input.send(wire::encode(&line))),
                        _ => (pipes.input, leave_at) = (None, Some(Instant::now() + EXIT_PATIENCE)),
                    }
                }
                note_at = Some(next_note);
            }
        }
    }
}

fn read(line: Line, reader: &mut dyn Reader, account: &mut Account) {
    match line {
        Line::Output(line) => reader.line(&line, account),
        Line::Complaint(line) => reader.complaint(&line, account),
    }
}

struct Pipes {
    lines: mpsc::Receiver<Line>,
    /// Dropping it closes the client's input.
    input: Option<mpsc::UnboundedSender<Vec<u8>>>,
}

impl Pipes {
    fn of(child: &mut Child, first: Input, prompt: String) -> Self {
        let ((printed, lines), (input, to_write)) = (mpsc::channel(1), mpsc::unbounded_channel());
        if let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        {
            tokio::spawn(write_all(stdin, to_write));
            tokio::spawn(lines::pass_on(stdout, Line::Output, printed.clone()));
            tokio::spawn(lines::pass_on(stderr, Line::Complaint, printed));
        }
        let (first, stays_open) = match first {
            Input::Prompt => (prompt.into_bytes(), false),
            Input::Dialogue(line) => (wire::encode(&line), true),
            Input::Nothing => (Vec::new(), false),
        };
        let _ = input.send(first);
        Self { lines, input: stays_open.then_some(input) }
    }
}

async fn write_all(mut stdin: ChildStdin, mut chunks: mpsc::UnboundedReceiver<Vec<u8>>) {
    while let Some(chunk) = chunks.recv().await {
        // If the client has exited, its own words say why.
        let _ = stdin.write_all(&chunk).await;
    }
}

async fn pass_notes_on(runner: &Runner, mut noted: watch::Receiver<Option<NoteTurn>>) {
    while noted.changed().await.is_ok() {
        let note = noted.borrow_and_update().clone();
        if let Some(note) = note {
            // The turn's ending says it all again.
            let _ = runner.ask(note).await;
        }
    }
}

async fn environment(runner: &Runner, turn: &Turn) -> Result<Vars> {
    let given_up_at = Instant::now() + SECRET_PATIENCE;
    while let missing @ [_, ..] = &{ lock(&runner.inherited).missing() }[..] {
        if Instant::now() > given_up_at {
            let cause = format!("{} went with the daemon that last had it", missing.join(", "));
            let hint = format!("Run `crewline resume {}` in a shell that has it.", turn.name);
            return Err(Error::new(Code::MissingAuthToken, cause).hint(hint));
        }
        sleep(SECRET_PATIENCE / 50).await;
    }
    let mut vars = lock(&runner.inherited).vars();
    vars.insert(TOKEN_VAR.into(), turn.token.clone());
    vars.insert(RUN_VAR.into(), runner.mark());
    vars.insert("CREWLINE_HOME".into(), runner.way_back.home.path().to_string_lossy().into_owned());
    vars.extend(runner.way_back.hub.clone().map(|url| ("CREWLINE_HUB".into(), url)));
    vars.extend(
        runner
            .way_back
            .authority
            .iter()
            .map(|path| ("CREWLINE_CA".into(), path.to_string_lossy().into_owned())),
    );
    Ok(vars)
}

fn describe(exit: Option<ExitStatus>) -> String {
    match (exit.and_then(|it| it.code()), exit.and_then(|it| it.signal())) {
        (Some(code), _) => format!("exited with {code}"),
        (_, Some(signal)) => format!("was killed by signal {signal}"),
        _ => "could not be ended".into(),
    }
}

//! The dashboard in real Chromium, on a team of 200 agents with 100,000 messages.

use std::time::{SystemTime, UNIX_EPOCH};

use crewline_rig::{Page, World};
use serde_json::json;

use crate::crewline::Daemon;
use crate::report::{Row, Target, Unit};
use crate::ring::Ring;
use crate::stats::Samples;
use crate::{Programs, Result, timing};

const LOADS: usize = 9;
const MESSAGES: usize = 50;

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let (daemon, world) = (Daemon::warm(programs)?, World::new(&programs.crewline));
    Ring::on(&daemon, 200)?.fill(100_000)?;
    daemon.wait_for_index()?;
    let page = world.page("about:blank");
    // Each load uses a new browser profile, so it signs in and has an empty cache.
    let load = |_| {
        page.step(json!(["open", daemon.run(&["ui", "--print", "--team", "bench"])?["url"]]));
        watch_for(&page, "agent-199");
        number(&page, "shown")
    };
    let loads = Samples::new((0..LOADS).map(load).collect::<Result<_>>()?);

    page.follow("Threads");
    page.see("New message");
    let (mut sender, origin) =
        (daemon.connect("sender")?, number(&page, "performance.timeOrigin")?);
    let pass = |round| {
        let body = timing::body(1_000_000 + round);
        watch_for(&page, &body);
        let (_, start) = timing::paced(&[daemon.pid()], || {
            let start = SystemTime::now().duration_since(UNIX_EPOCH)?;
            sender.call("send_message", &json!({"to": "agent-0", "body": body}))?;
            Ok(start.as_secs_f64() * 1000.0)
        })?;
        Ok(origin + number(&page, "shown")? - start)
    };
    let passes = Samples::new((0..MESSAGES).map(pass).collect::<Result<_>>()?);
    Ok(vec![
        Row::median("Dashboard, from its link to the whole team", Unit::Milliseconds, &loads)
            .target(Target::Under(1000.0)),
        Row::median("Dashboard, from a send to showing it", Unit::Milliseconds, &passes)
            .target(Target::Under(100.0)),
    ])
}

/// Sets `window.shown` to a promise of the page's time just after the first frame that shows
/// `text`.
fn watch_for(page: &Page, text: &str) {
    page.evaluate(&format!(
        "void (window.shown = new Promise((resolve) => {{
            const look = () => document.body.textContent.includes({}) &&
                (changes.disconnect(), requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))));
            const changes = new MutationObserver(look);
            changes.observe(document.body, {{ subtree: true, childList: true, characterData: true }});
            look();
        }}))",
        json!(text)
    ));
}

fn number(page: &Page, source: &str) -> Result<f64> {
    Ok(page.evaluate(source).as_f64().ok_or("the page gave no time")?)
}

//! The demo's script. Each task runs into one thing that real work does.

use std::sync::LazyLock;

use crewline_protocol::Result;
use crewline_protocol::ops::SubmitReview;
use tokio::sync::watch;

use super::clients::{GAMMA, Turn};

#[derive(Clone, Copy)]
pub enum Task {
    /// This and `Shipping` change the same line, so the one that lands second has a conflict.
    Coupons,
    Shipping,
    /// Its first worker hits a usage limit and is replaced. Then its reviewer asks for a change.
    Readme,
    /// Its first version fails the check.
    Receipt,
    /// Its worker needs an approval.
    Tax,
}

const LAST_LINE: &str = "echo \"$total\"";
const COUPON: &str = r#"[ "${COUPON:-}" != TEN ] || total=$((total * 90 / 100))"#;
const SHIPPING: &str = r#"[ "$total" -ge 5000 ] || total=$((total + 490))"#;
const RECEIPT: &str = r#"# Prints the total of a cart in dollars.
cents=$(sh cart.sh "$@")
printf '$%d.%d\n' $((cents / 100)) $((cents % 100))
"#;
const README: &str = "# Shop\n\n`cart.sh` adds up prices, in cents.\n";
const EXAMPLE: &str = "sh cart.sh 5000 2500";

impl Task {
    /// `work` gives the tasks to the clients in turn, so the third goes to gamma.
    pub const ALL: [Self; 5] =
        [Self::Coupons, Self::Shipping, Self::Readme, Self::Receipt, Self::Tax];

    pub fn title(self) -> &'static str {
        match self {
            Self::Coupons => "Add coupons",
            Self::Shipping => "Charge for shipping",
            Self::Readme => "Write a README",
            Self::Receipt => "Print a receipt",
            Self::Tax => "Add tax rates",
        }
    }
}

/// Plays one turn. Returns its final message, or `None` if the turn failed.
pub(super) async fn play(turn: &Turn<'_>) -> Result<Option<&'static str>> {
    let history = turn.history()?;
    let task = Task::ALL.into_iter().find(|task| history.contains(task.title()));
    if let Some(task) = task {
        wait_for_the_others(task).await;
    }
    if turn.context.client.id == GAMMA.profile.id {
        if turn.context.writes() {
            turn.write("README.md", "# Shop\n").await?;
        }
        return turn.hit_usage_limit().await.map(|()| None);
    }
    let asks = |words| turn.prompt.contains(words);
    Ok(Some(match task {
        Some(task) if asks("Review this change") => review(turn, task).await?,
        Some(_) if asks("Your work conflicts") => resolve_conflict(turn).await?,
        Some(Task::Receipt) if asks("your work did not pass") => {
            turn.replace("receipt.sh", ".%d", ".%02d").await?;
            "Prints a receipt in dollars, with two digits for the cents."
        }
        Some(Task::Readme) if asks("The reviewer asks for changes") => {
            turn.write("README.md", &format!("{README}\n    {EXAMPLE}\n")).await?;
            "Says what the shop does, with an example."
        }
        Some(task) if asks("has given you this task") => work(turn, task).await?,
        _ => "I am only a script. A real agent would act on that.",
    }))
}

/// Waits until every task has had a turn. A worker that started later would miss its conflict or its limit.
async fn wait_for_the_others(task: Task) {
    static STARTED: LazyLock<watch::Sender<[bool; Task::ALL.len()]>> =
        LazyLock::new(Default::default);
    STARTED.send_modify(|started| started[task as usize] = true);
    let _ = STARTED.subscribe().wait_for(|started| !started.contains(&false)).await;
}

async fn work(turn: &Turn<'_>, task: Task) -> Result<&'static str> {
    let add_rule =
        async |rule| turn.replace("cart.sh", LAST_LINE, &format!("{rule}\n{LAST_LINE}")).await;
    Ok(match task {
        Task::Coupons => {
            add_rule(COUPON).await?;
            turn.write("tests/coupons.sh", "expect 9000 \"$(COUPON=TEN sh cart.sh 10000)\"\n")
                .await?;
            "The coupon TEN takes 10% off."
        }
        Task::Shipping => {
            add_rule(SHIPPING).await?;
            turn.write("tests/shipping.sh", "expect 1490 \"$(sh cart.sh 1000)\"\n").await?;
            "Orders under $50 pay $4.90 for shipping."
        }
        Task::Readme => {
            turn.write("README.md", README).await?;
            "Says what the shop does."
        }
        Task::Receipt => {
            turn.write("receipt.sh", RECEIPT).await?;
            turn.write("tests/receipt.sh", "expect '$50.05' \"$(sh receipt.sh 5005)\"\n").await?;
            "Prints a receipt in dollars."
        }
        Task::Tax => {
            turn.write("tax-rates.csv", "region,percent\ndefault,8\n").await?;
            let reason =
                "The sandbox has no network. This is the demo, so nothing runs either way.";
            if !turn.may_run("curl -O https://example.com/tax-rates.csv", reason).await? {
                return Ok("Adds one default tax rate, since the download was denied.");
            }
            turn.write("tax-rates.csv", "region,percent\ndefault,8\nnorth,6\nsouth,9\n").await?;
            "Adds a tax rate for each region."
        }
    })
}

async fn resolve_conflict(turn: &Turn<'_>) -> Result<&'static str> {
    let is_marker =
        |line: &str| ["<<<<", "||||", "====", ">>>>"].iter().any(|it| line.starts_with(it));
    let cart = turn.read("cart.sh")?;
    let resolved: String = cart.split_inclusive('\n').filter(|line| !is_marker(line)).collect();
    turn.write("cart.sh", &resolved).await?;
    Ok("Keeps both the coupon and the shipping charge.")
}

async fn review(turn: &Turn<'_>, task: Task) -> Result<&'static str> {
    let lacks_example = matches!(task, Task::Readme) && !turn.read("README.md")?.contains(EXAMPLE);
    let (verdict, summary, findings) = match lacks_example {
        true => (
            "changes",
            "It does not show how to run the cart.",
            vec!["README.md:3 needs an example.".into()],
        ),
        false => ("approve", "It does what the task asks.", Vec::new()),
    };
    let review =
        SubmitReview { verdict: verdict.into(), summary: summary.into(), findings: Some(findings) };
    turn.submit(review).await.map(|()| summary)
}

//! The operation `read_transcript`, and reading a briefing with `get_inbox`.

use std::sync::Arc;

use crewline_protocol::ops::{
    Conversations, FindConversations, GetInbox, Identify, ReadTranscript, Transcript,
    TranscriptEntry, parse_input, to_json,
};
use crewline_protocol::{Answer, Call, Code, Error, Result, limits};

use super::briefing::Briefing;
use super::conversations::{Conversation, Key};
use super::entries::{self, Tools};
use super::rows::Rows;
use super::{Activity, briefing};
use crate::clients::{self, ClientNames};
use crate::seats::Requester;
use crate::util::{now_ms, slow};

const DEFAULT_LIMIT: u32 = 50;

/// A page of entries, which is filled from its end.
struct Page {
    newest_first: Vec<TranscriptEntry>,
    limit: usize,
    since_ms: i64,
    until_ms: i64,
    room: usize,
    /// The most text that is shown of one row.
    row_bytes: usize,
    tools: Tools,
    is_for_a_model: bool,
}

/// Why a page stopped taking a conversation's rows.
enum Stop {
    /// It has no room for the row that ends at this offset.
    Full(u64),
    TooOld,
    Start,
}

impl Activity {
    pub async fn read_transcript(
        self: &Arc<Self>,
        requester: &Requester,
        input: ReadTranscript,
    ) -> Result<Transcript> {
        let (activity, requester) = (self.clone(), requester.clone());
        slow::off_thread(slow::step("reading the transcript", async move {
            activity.read(&requester, input).await
        }))
        .await
    }

    /// Runs a `get_inbox` for one message. One that stands for the caller's briefing is replaced by it.
    pub async fn read_message(&self, requester: &Requester, call: Call) -> Result<Answer> {
        let input: GetInbox = parse_input(&call.input)?;
        let reader =
            self.hub.ask_for(requester, Identify::default()).await.ok().and_then(|it| it.agent);
        let Some(reader) = reader.filter(|it| briefing::has_any(&self.home, *it)) else {
            return self.hub.call(call).await;
        };
        // The hub would refuse an offset in the briefing, since its own message is short.
        let peek = GetInbox { id: input.id, peek: Some(true), ..GetInbox::default() };
        let message = self.hub.ask_for(requester, peek).await?.messages.pop();
        let Some(text) = message.and_then(|it| briefing::text_for(&self.home, reader, &it)) else {
            return self.hub.call(call).await;
        };

        let mut from_start = call;
        from_start.input["offset"] = 0.into();
        let mut answer = self.hub.call(from_start).await?;
        let offset = input.offset.unwrap_or_default();
        let rest = text
            .get(offset..)
            .ok_or_else(|| Error::new(Code::InvalidInput, "`offset` is not in the briefing"))?;
        // JSON's escapes can make a text much longer, so a model gets half of its page.
        let page = limits::start_of(
            rest,
            requester.acting.page_bytes.map_or(usize::MAX, |bytes| bytes / 2),
        );
        let message = &mut answer.output["messages"][0];
        message["body"] = page.into();
        if page.len() < rest.len() {
            let (id, next) = (message["id"].clone(), offset + page.len());
            message["next_offset"] = next.into();
            answer.output["more"] = true.into();
            answer.output["hint"] =
                format!(r#"Read on with get_inbox {{"id":{id},"offset":{next}}}."#).into();
        }
        Ok(answer)
    }

    async fn read(&self, requester: &Requester, input: ReadTranscript) -> Result<Transcript> {
        let found =
            self.hub.ask_for(requester, FindConversations { name: input.name.clone() }).await?;
        let reader = self.hub.ask_for(requester, Identify::default()).await?.agent;
        let mut keys = found.here.clone();
        let mut page = Page::new(&input, requester, reader.is_some())?;
        // A window's client asks its user about this tool. A headless turn has nobody to ask.
        if let Some(reader) =
            reader.filter(|it| requester.acting.who.is_turn() && *it != found.agent)
        {
            let mut handed = Briefing::all_for(&self.home, reader).into_iter();
            let handed = handed.find(|it| it.conversations.iter().any(|key| keys.contains(key)));
            keys.retain(|key| handed.as_ref().is_some_and(|it| it.conversations.contains(key)));
            // What the person says in that conversation later is no part of the work.
            page.until_ms = handed.map_or(0, |it| it.made_at_ms);
            if keys.is_empty() {
                let cause =
                    "a headless agent may read only the conversations whose work it has taken over";
                return Err(Error::new(Code::Forbidden, cause).hint("Ask that agent with talk."));
            }
        }
        let (first, mut before) = position_of(input.before.as_deref(), &keys)?;
        let (mut earlier, mut has_any) = (None, false);
        for key in &keys[first..] {
            let Some(conversation) = Conversation::load(&self.home, key)? else { continue };
            let Some(mut rows) = Rows::open(&conversation, before.take()).await? else { continue };
            has_any = true;
            match page.fill(&mut rows)? {
                Stop::Start => continue,
                Stop::Full(offset) => earlier = Some(format!("{}:{offset}", key.1)),
                Stop::TooOld => {}
            }
            break;
        }
        if !has_any {
            return Err(missing(&found));
        }
        let hint = earlier.as_ref().filter(|_| requester.acting.page_bytes.is_some());
        let hint = hint.map(|_| "To read earlier entries, give `earlier` as `before`.".into());
        page.newest_first.reverse();
        Ok(Transcript { name: found.name, entries: page.newest_first, earlier, hint })
    }
}

impl Page {
    fn new(input: &ReadTranscript, requester: &Requester, is_for_a_model: bool) -> Result<Self> {
        let limit = input.limit.unwrap_or(DEFAULT_LIMIT).min(limits::RESULT_MESSAGES);
        if limit == 0 || input.since_s.is_some_and(|it| it <= 0.0) {
            return Err(Error::new(
                Code::InvalidInput,
                "`limit` and `since_s` must be more than 0",
            ));
        }
        let room = requester.acting.page_bytes.map_or(limits::BODY_BYTES, |bytes| bytes * 3 / 4);
        Ok(Self {
            newest_first: Vec::new(),
            limit: limit as usize,
            since_ms: input.since_s.map_or(0, |it| now_ms().saturating_sub((it * 1000.0) as i64)),
            until_ms: i64::MAX,
            room,
            row_bytes: room / 2,
            tools: match input.tools {
                Some(true) if is_for_a_model => Tools::Summaries,
                Some(true) => Tools::WithOutput,
                _ => Tools::None,
            },
            is_for_a_model,
        })
    }

    /// Takes whole rows, so a page can have a few more entries than its limit.
    fn fill(&mut self, rows: &mut Rows) -> Result<Stop> {
        while let Some((row, end)) = rows.previous()? {
            let mut entries = entries::of_row(row, self.tools);
            let Some(first) = entries.first().filter(|it| it.at.as_millisecond() <= self.until_ms)
            else {
                continue;
            };
            if first.at.as_millisecond() < self.since_ms {
                return Ok(Stop::TooOld);
            }
            let max_bytes = self.row_bytes / entries.len();
            for entry in &mut entries {
                if self.is_for_a_model {
                    entry.text = entries::without_credentials(&entry.text);
                }
                entry.truncated = entries::shorten(&mut entry.text, max_bytes);
            }
            let bytes = to_json(&entries).to_string().len();
            if self.newest_first.len() >= self.limit
                || bytes > self.room && !self.newest_first.is_empty()
            {
                return Ok(Stop::Full(end));
            }
            self.room = self.room.saturating_sub(bytes);
            self.newest_first.extend(entries.into_iter().rev());
        }
        Ok(Stop::Start)
    }
}

/// Parses `before` into the index of a conversation, and an offset in it.
fn position_of(before: Option<&str>, keys: &[Key]) -> Result<(usize, Option<u64>)> {
    let Some(before) = before else { return Ok((0, None)) };
    let position = before.split_once(':').and_then(|(id, offset)| {
        Some((keys.iter().position(|key| key.1 == id)?, Some(offset.parse().ok()?)))
    });
    position.ok_or_else(|| {
        Error::new(Code::InvalidInput, "`before` is not a place in this transcript")
            .hint("Leave it out, to read the end.")
    })
}

fn missing(Conversations { name, here, has_any_elsewhere, .. }: &Conversations) -> Error {
    let error = |cause| Error::new(Code::NoTranscript, cause);
    match here.first() {
        Some((client, _)) if clients::transcript_format(*client).is_none() => {
            error(format!("Crewline cannot read the conversations of {}", client.title()))
                .hint(format!("`crewline check {name}` shows its latest turn."))
        }
        Some((client, _)) => error(format!("{} has no conversation of {name}", client.title()))
            .hint("It has had no turn yet, or the client has deleted its file."),
        None if *has_any_elsewhere => {
            error(format!("the conversations of {name} are on another machine"))
                .hint("Run it there.")
        }
        None => error(format!("{name} has had no conversation"))
            .hint("Run it after that agent's first turn."),
    }
}

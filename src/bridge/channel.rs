//! The bridge's side of `claude-channel`: wakes as notifications to its own client.

use crewline_station::claude_inbox::new_uuid;
use crewline_station::wire::Post;
use rmcp::model::{CustomNotification, ServerNotification};
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};

pub const CAPABILITY: &str = "claude/channel";
const METHOD: &str = "notifications/claude/channel";

pub struct Channel {
    pub id: String,
    posts: mpsc::UnboundedSender<Post>,
    to_pass_on: Mutex<mpsc::UnboundedReceiver<Post>>,
}

impl Channel {
    pub fn new() -> Self {
        let (posts, to_pass_on) = mpsc::unbounded_channel();
        Self { id: new_uuid(), posts, to_pass_on: to_pass_on.into() }
    }

    /// It is kept until the client has shaken hands.
    pub fn post(&self, post: Post) {
        // The receiver is here too.
        let _ = self.posts.send(post);
    }

    /// Announces the channel, and then passes wakes on for as long as the client listens.
    pub async fn serve(&self, client: Peer<RoleServer>) {
        let id = &self.id;
        let notify = async |content: String, meta: Value| {
            let event =
                CustomNotification::new(METHOD, Some(json!({ "content": content, "meta": meta })));
            client.send_notification(ServerNotification::CustomNotification(event)).await.is_ok()
        };
        let greeting = format!(
            "Crewline's channel is open: channel_session_id {id}. Nothing needs doing, unless you \
             use Crewline through another server: then pass that id to its bind_channel."
        );
        let mut is_heard = notify(greeting, json!({ "channel_session_id": id })).await;
        let mut to_pass_on = self.to_pass_on.lock().await;
        while is_heard && let Some(Post { wake, text, .. }) = to_pass_on.recv().await {
            is_heard = notify(text, json!({ "wake": wake })).await;
        }
    }
}

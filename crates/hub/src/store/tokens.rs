//! Tokens, devices' credentials and invitations. Only their hashes are kept.

use crewline_protocol::ops::Scope;
use crewline_protocol::{AgentId, DeviceId, OwnerId, Result, TeamId};
use sha2::{Digest, Sha256};

use super::Tx;
use super::clock::Millis;
use super::hints::Topic;
use super::tx::{record, sql};

/// The length of the hash prefix that is a token's id. It is enough to tell one owner's tokens
/// apart.
const ID_BYTES: usize = 6;

record! {
    /// A stored token: who it acts as, and with what scope.
    pub struct Bearer {
        pub hash: Vec<u8>,
        pub scope: Scope,
        pub owner_id: OwnerId,
        pub agent_id: Option<AgentId>,
        pub team_id: Option<TeamId>,
        /// The paired device that the token is for, or was created from.
        pub device_id: Option<DeviceId>,
        /// For a confined turn's token, the owner whose mail started the turn.
        pub foreign_id: Option<OwnerId>,
        /// `run` or `turn`, if the token ends with its agent's run or turn.
        pub lasts_for: Option<String>,
        /// For a run, turn or browser token, the hash of the token that was used to obtain it.
        pub parent: Option<Vec<u8>>,
        pub created_at: Millis,
        pub expires_at: Option<Millis>,
    }
}

impl Bearer {
    pub fn new(token: &str, scope: Scope, owner_id: OwnerId, now: Millis) -> Self {
        let (agent_id, team_id, device_id, foreign_id, lasts_for, parent, expires_at) =
            Default::default();
        Self {
            hash: hash(token),
            scope,
            owner_id,
            agent_id,
            team_id,
            device_id,
            foreign_id,
            lasts_for,
            parent,
            created_at: now,
            expires_at,
        }
    }

    pub fn id(&self) -> String {
        hex::encode(&self.hash[..ID_BYTES])
    }

    pub fn id_of(token: &str) -> String {
        hex::encode(&hash(token)[..ID_BYTES])
    }
}

impl Tx<'_> {
    /// Finds a token that can make calls. This excludes invitations, sign-in links and device
    /// credentials, which only a station can use.
    pub fn bearer(&self, token: &str) -> Result<Option<Bearer>> {
        Ok(self
            .any_bearer(token)?
            .filter(|it| !matches!(it.scope, Scope::Device | Scope::Invite | Scope::Link)))
    }

    pub fn any_bearer(&self, token: &str) -> Result<Option<Bearer>> {
        let sql = sql!("SELECT {} FROM tokens WHERE hash = ?1", Bearer::COLUMNS);
        let found: Option<Bearer> = self.optional(sql, &[&hash(token)])?;
        Ok(found.filter(|it| it.expires_at.is_none_or(|at| at > self.now)))
    }

    /// The owner's valid tokens, oldest first, excluding run and turn tokens.
    pub fn tokens_of(&self, owner: OwnerId) -> Result<Vec<Bearer>> {
        let sql = sql!(
            "SELECT {} FROM tokens WHERE owner_id = ?1 AND lasts_for IS NULL
             AND (expires_at IS NULL OR expires_at > ?2) ORDER BY created_at, hash",
            Bearer::COLUMNS
        );
        self.all(sql, &[&owner, &self.now])
    }

    pub fn insert_token(&self, bearer: &Bearer) -> Result<()> {
        let sql =
            sql!("INSERT INTO tokens ({}) VALUES ({})", Bearer::COLUMNS, Bearer::placeholders());
        self.execute(sql, &bearer.values())
    }

    /// Inserts a token that ends with the agent's run or turn, as `lasts_for` says. The token never
    /// has a wider scope or a later expiry than `parent_token`, which was used to obtain it.
    pub fn insert_temporary_token(
        &self,
        token: &str,
        lasts_for: &str,
        (agent, team): (AgentId, TeamId),
        foreign_id: Option<OwnerId>,
        parent_token: Option<&str>,
    ) -> Result<()> {
        let parent = parent_token.map(|token| self.any_bearer(token)).transpose()?.flatten();
        let scope =
            if foreign_id.is_some() || parent.as_ref().is_some_and(|it| it.scope == Scope::Team) {
                Scope::Team
            } else {
                Scope::Agent
            };
        self.insert_token(&Bearer {
            agent_id: Some(agent),
            team_id: Some(team),
            foreign_id,
            lasts_for: Some(lasts_for.to_owned()),
            expires_at: parent.as_ref().and_then(|it| it.expires_at),
            parent: parent.map(|it| it.hash),
            ..Bearer::new(token, scope, self.agent(agent)?.owner_id, self.now)
        })
    }

    /// The agents whose runs were opened with this token.
    pub fn agents_run_with(&self, bearer: &Bearer) -> Result<Vec<AgentId>> {
        self.all(
            "SELECT agent_id FROM tokens WHERE lasts_for IS NOT NULL AND parent = ?1",
            &[&bearer.hash],
        )
    }

    /// Deletes a token, and returns whether it still existed. Hints every waiter, since the token's
    /// open calls can be waiting on any topic.
    pub fn delete_token(&self, bearer: &Bearer) -> Result<bool> {
        self.hint(Topic::ALL);
        let was_there = self.delete_unused_token(bearer)?;
        self.delete_orphaned_browsers(bearer.owner_id).map(|()| was_there)
    }

    /// Deletes a token that has no open calls, and returns whether it still existed.
    pub fn delete_unused_token(&self, bearer: &Bearer) -> Result<bool> {
        self.changes("DELETE FROM tokens WHERE hash = ?1", &[&bearer.hash])
    }

    /// Deletes the browser tokens and sign-in links whose parent token has been deleted.
    fn delete_orphaned_browsers(&self, owner: OwnerId) -> Result<()> {
        let sql = "DELETE FROM tokens WHERE owner_id = ?1 AND lasts_for IS NULL AND parent IS NOT NULL
                   AND NOT EXISTS (SELECT 1 FROM tokens AS parents WHERE parents.hash = tokens.parent)";
        self.execute(sql, &[&owner])
    }

    pub fn expired_tokens(&self, limit: i64) -> Result<Vec<Bearer>> {
        let sql = sql!(
            "SELECT {} FROM tokens WHERE expires_at <= ?1 AND lasts_for IS NULL LIMIT ?2",
            Bearer::COLUMNS
        );
        self.all(sql, &[&self.now, &limit])
    }

    pub fn delete_tokens_of_owner(&self, owner: OwnerId) -> Result<()> {
        self.hint(Topic::ALL);
        self.execute("DELETE FROM tokens WHERE owner_id = ?1", &[&owner])
    }

    /// Deletes the tokens created from a device. This also catches a browser that signed in while
    /// the device's other tokens were being revoked.
    pub fn delete_tokens_from(&self, owner: OwnerId, device: DeviceId) -> Result<()> {
        let sql = "DELETE FROM tokens WHERE owner_id = ?1 AND lasts_for IS NULL AND device_id = ?2";
        self.execute(sql, &[&owner, &device])
    }

    /// Forgets which device a token was made from.
    pub fn detach_token(&self, bearer: &Bearer) -> Result<()> {
        self.execute("UPDATE tokens SET device_id = NULL WHERE hash = ?1", &[&bearer.hash])
    }

    pub fn delete_temporary_tokens(&self, agent: AgentId, lasts_for: &str) -> Result<()> {
        self.lock_agent(agent)?;
        self.execute(
            "DELETE FROM tokens WHERE agent_id = ?1 AND lasts_for = ?2",
            &[&agent, &lasts_for],
        )
    }

    pub fn delete_tokens(&self, agent: AgentId, team: TeamId) -> Result<()> {
        self.lock_agent(agent)?;
        self.execute("DELETE FROM tokens WHERE agent_id = ?1 AND team_id = ?2", &[&agent, &team])
    }
}

pub(super) fn hash(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}

//! Tokens, devices' credentials and invitations. Only their hashes are kept.

use crewline_protocol::ops::Scope;
use crewline_protocol::{AgentId, DeviceId, OwnerId, Result, TeamId};
use sha2::{Digest, Sha256};

use super::Tx;
use super::clock::Millis;
use super::hints::Topic;
use super::tx::{record, sql};

/// Enough of a hash to tell one owner's tokens apart.
const ID_BYTES: usize = 6;

record! {
    /// Whom a token stands for, and how far.
    pub struct Bearer {
        pub hash: Vec<u8>,
        pub scope: Scope,
        pub owner_id: OwnerId,
        pub agent_id: Option<AgentId>,
        pub team_id: Option<TeamId>,
        /// The paired device that it is for, or was made from.
        pub device_id: Option<DeviceId>,
        /// For a confined turn's: the owner whose mail started that.
        pub foreign_id: Option<OwnerId>,
        /// Set if it ends with its agent's `run` or `turn`.
        pub lasts_for: Option<String>,
        /// For one that does, and for a browser's: the hash of the token that it was had with.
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
    /// A token that can make calls. A device's credential is only for its station.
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

    /// Those that are in force, but for runs' and turns', oldest first.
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

    /// A token that ends with the agent's run or turn, which `lasts_for` names. It is good for no
    /// more, and no longer, than the token that it was had with.
    pub fn insert_passing_token(
        &self,
        token: &str,
        lasts_for: &str,
        (agent, team): (AgentId, TeamId),
        foreign_id: Option<OwnerId>,
        had_with: Option<&str>,
    ) -> Result<()> {
        let parent = had_with.map(|token| self.any_bearer(token)).transpose()?.flatten();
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

    /// Gives whether it was still there. Its waits can be on anything, so all look again.
    pub fn delete_token(&self, bearer: &Bearer) -> Result<bool> {
        self.hint(Topic::ALL);
        let was_there = self.spend_token(bearer)?;
        self.delete_orphaned_browsers(bearer.owner_id).map(|()| was_there)
    }

    /// The same for one that has no waits.
    pub fn spend_token(&self, bearer: &Bearer) -> Result<bool> {
        self.changes("DELETE FROM tokens WHERE hash = ?1", &[&bearer.hash])
    }

    /// A browser's token, and its link, end with the token that they were had with.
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

    /// Also catches a browser that signed in while the device's other tokens were being ended.
    pub fn delete_tokens_from(&self, owner: OwnerId, device: DeviceId) -> Result<()> {
        let sql = "DELETE FROM tokens WHERE owner_id = ?1 AND lasts_for IS NULL AND device_id = ?2";
        self.execute(sql, &[&owner, &device])
    }

    /// Forgets which device a token was made from.
    pub fn detach_token(&self, bearer: &Bearer) -> Result<()> {
        self.execute("UPDATE tokens SET device_id = NULL WHERE hash = ?1", &[&bearer.hash])
    }

    pub fn delete_passing_tokens(&self, agent: AgentId, lasts_for: &str) -> Result<()> {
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

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Time;

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Read,
    Write,
    Admin,
    Operator,
    /// May only upload components.
    Upload,
    /// May only push rows.
    Push,
}

/// Only a hash of the secret is kept.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct Token {
    pub id: String,
    /// None for an operator's.
    pub tenant: Option<String>,
    pub role: Role,
    pub label: String,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    /// To the minute.
    pub last_used_at: Option<Time>,
}

impl Role {
    pub fn includes(self, other: Self) -> bool {
        match self {
            Self::Operator => true,
            Self::Admin => other != Self::Operator,
            Self::Write => !matches!(other, Self::Operator | Self::Admin),
            Self::Read | Self::Upload | Self::Push => other == self,
        }
    }
}

impl Token {
    pub fn new(tenant: Option<&str>, role: Role, label: String) -> Self {
        Self {
            id: hex::encode(rand::random::<[u8; 8]>()),
            tenant: tenant.map(String::from),
            role,
            label,
            created_at: Time::now(),
            expires_at: None,
            last_used_at: None,
        }
    }
}

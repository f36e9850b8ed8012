//! Which addresses a tenant may have the server call.

use serac_core::spec::{Webhook, missing_secret};
use url::Url;

use crate::error::{ApiError, Result};
use crate::server::Server;

impl Server {
    /// The URL may be a secret, so no message quotes it.
    pub async fn webhook_url(&self, tenant: &str, webhook: &Webhook) -> Result<Url> {
        let text = match webhook {
            Webhook::Url(text) => text.clone(),
            Webhook::Secret { secret } => {
                self.store.read().await?.secret_value(tenant, secret).await?.ok_or_else(|| missing_secret(secret))?
            }
        };
        let allowed = &self.settings.webhooks;
        let url = Url::parse(&text).ok().filter(|url| allowed.iter().any(|prefix| lies_below(url, prefix)));
        url.ok_or_else(|| {
            ApiError::forbidden(match allowed[..] {
                [] => "`notify.url`: the operator allows no webhooks on this server",
                _ => "`notify.url` is not below an address that the operator allows for webhooks",
            })
        })
    }
}

/// Parsing has resolved any `..`. A receiver may decode a slash, or drop what follows a `;`, and then find another.
fn lies_below(url: &Url, prefix: &Url) -> bool {
    let rest = url.path().strip_prefix(prefix.path().trim_end_matches('/'));
    let is_plain = |rest: &str| !["%2f", "%5c", "%25", ";"].iter().any(|odd| rest.to_lowercase().contains(odd));
    url.origin() == prefix.origin()
        && rest.is_some_and(|rest| (rest.is_empty() || rest.starts_with('/')) && is_plain(rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_origin_and_whole_parts_of_the_path_count() {
        let is_allowed = |url: &str| lies_below(&url.parse().unwrap(), &"https://hooks.test/in/".parse().unwrap());
        assert!(["https://hooks.test/in", "https://HOOKS.test:443/in/a?b=/../c"].into_iter().all(is_allowed));
        for other in [
            "http://hooks.test/in/a",
            "https://hooks.test:444/in/a",
            "https://hooks.test.other.test/in/a",
            "https://hooks.test@other.test/in/a",
            "https://hooks.test/inner",
            "https://hooks.test/in/../a",
            "https://hooks.test/in/%2e%2e/a",
            "https://hooks.test/in/..%2Fa",
            "https://hooks.test/in/..;/a",
        ] {
            assert!(!is_allowed(other), "{other}");
        }
    }
}

//! The routes that need no worker, called in this process.

use axum::body::Body;
use axum::http::{Request, StatusCode, header};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use serac_lake::Config;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::server::Server;
use crate::{Operator, Options, api};

struct Fixture(TempDir);

fn request(method: &str, route: &str, token: &str, body: &Value) -> Request<Vec<u8>> {
    let request = Request::builder().method(method).uri(format!("/api/v1/{route}"));
    let request = request.header(header::AUTHORIZATION, format!("Bearer {token}"));
    request.header(header::CONTENT_TYPE, "application/json").body(body.to_string().into_bytes()).unwrap()
}

impl Fixture {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn options(&self) -> Options {
        Options {
            config: Config::load(self.0.path(), []).unwrap(),
            database: None,
            key_file: self.0.path().join("server.key"),
            program: self.0.path().join("no-worker"),
            compiled: self.0.path().join("compiled"),
            check_cluster: |_| Ok(()),
        }
    }

    /// Returns the tenant's first token.
    async fn add_tenant(&self, name: &str) -> String {
        let operator = Operator::open(self.options()).await.unwrap();
        let (status, body) = operator.call(request("POST", "tenants", "", &json!({"name": name}))).await.unwrap();
        assert_eq!(status, StatusCode::CREATED);
        serde_json::from_slice::<Value>(&body).unwrap()["token"].as_str().unwrap().into()
    }

    async fn call(&self, method: &str, route: &str, token: &str, body: Value) -> (StatusCode, Value) {
        let router = TowerToHyperService::new(api::router(&Server::open(self.options()).await.unwrap()));
        let Ok(response) = router.call(request(method, route, token, &body).map(Body::from)).await;
        let status = response.status();
        let body = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap();
        (status, serde_json::from_slice(&body).unwrap_or_default())
    }
}

#[tokio::test]
async fn a_token_works_within_its_role_until_it_is_revoked() {
    let fixture = Fixture::new();
    let admin = fixture.add_tenant("shop").await;
    let (_, made) = fixture.call("POST", "tokens", &admin, json!({"role": "read"})).await;
    let reader = made["token"].as_str().unwrap();
    assert_eq!(fixture.call("GET", "workloads", reader, Value::Null).await.0, StatusCode::OK);
    assert_eq!(fixture.call("POST", "tokens", reader, json!({"role": "admin"})).await.0, StatusCode::FORBIDDEN);
    let route = format!("tokens/{}", made["id"].as_str().unwrap());
    assert_eq!(fixture.call("DELETE", &route, &admin, Value::Null).await.0, StatusCode::NO_CONTENT);
    assert_eq!(fixture.call("GET", "workloads", reader, Value::Null).await.0, StatusCode::UNAUTHORIZED);
}

#[tokio::test]
async fn a_tenant_cannot_revoke_the_token_of_another() {
    let fixture = Fixture::new();
    let shop = fixture.add_tenant("shop").await;
    let bank = fixture.add_tenant("bank").await;
    let (_, made) = fixture.call("POST", "tokens", &shop, json!({"role": "read"})).await;
    let route = format!("tokens/{}", made["id"].as_str().unwrap());
    assert_eq!(fixture.call("DELETE", &route, &bank, Value::Null).await.0, StatusCode::NOT_FOUND);
    assert_eq!(fixture.call("GET", "workloads", made["token"].as_str().unwrap(), Value::Null).await.0, StatusCode::OK);
}

#[tokio::test]
async fn a_workload_whose_tasks_wait_for_each_other_is_refused() {
    let fixture = Fixture::new();
    let admin = fixture.add_tenant("shop").await;
    let task = |name: &str, after: &str| json!({"name": name, "after": after, "sql": "DELETE FROM t"});
    let spec = json!({"name": "loop", "task": [task("a", "b"), task("b", "a")]});
    let (status, body) = fixture.call("PUT", "workloads/loop", &admin, spec).await;
    assert_eq!(status, StatusCode::UNPROCESSABLE_ENTITY);
    assert_eq!(body["error"]["message"], "task `a` can never start: `after` forms a cycle");
}

#[tokio::test]
async fn a_change_that_is_dropped_at_any_step_leaves_the_database_usable() {
    let fixture = Fixture::new();
    let store = &Server::open(fixture.options()).await.unwrap().store;
    for steps in (1..12).cycle().take(110) {
        let mut change = Box::pin(async { store.lock("shop").await?.commit().await });
        for _ in 0..steps {
            if futures::poll!(&mut change).is_ready() {
                break;
            }
            // Lets the database answer, which the change has then not yet heard.
            tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        }
        drop(change);
        store.lock("shop").await.unwrap().commit().await.unwrap();
    }
}

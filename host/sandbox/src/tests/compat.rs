//! The component in `compat/` is never rebuilt.

use rand::SeedableRng;
use rand::rngs::StdRng;

use super::samples::{all_fields, random_array};
use super::*;

#[tokio::test]
async fn a_component_of_the_first_interface_version_still_runs() {
    let component = Component::new("first", include_bytes!("../../compat/task-1.0.0.wasm").to_vec());
    assert_eq!(component.digest(), "sha256:41d574703dba61f30acdce5978b9af5ef593e8b49a2e14e41ef39d44b6d7aae3");
    assert_eq!(component.inspect().unwrap().interface_version.as_deref(), Some("1.0.0"));
    let limits = Limits::default();
    let log = RunLog::new(&limits);
    let open_as = async |name, fields| open(&component, &context(fields, &mode(name)), &limits, &log).await.unwrap();

    let mut random = StdRng::seed_from_u64(4);
    let source: Vec<_> = all_fields().iter().map(|field| random_array(field, 20, &mut random)).collect();
    let echoed = open_as("echo", all_fields()).await.apply(&batch(&[true; 20], source.clone(), vec![])).await;
    assert_eq!(echoed.unwrap().values, source);

    let numbers = ["id", "n"].map(|name| Field::new(name, DataType::Int64, true)).to_vec();
    let mut rows = batch(&[true, true], vec![longs([-1, 4])], vec![]);
    let answer = open_as("reject-negative", numbers.clone()).await.apply(&rows).await.unwrap();
    assert_eq!(answer.actions, [Action { row: 1, verb: Verb::Update, copy: true, value_row: None }]);
    assert_eq!(answer.rejects, [(0, "n is negative: -1".into())]);

    rows.repeats = Some(vec![false, true].into());
    rows.target = vec![longs([10, 10])];
    assert_eq!(open_as("sum-repeats", numbers).await.apply(&rows).await.unwrap().values, [longs([13])]);

    let history = open_as("history", vec![Field::new("is_current", DataType::Boolean, false)]).await;
    assert_eq!(history.plan().target_filters.len(), 1);
}

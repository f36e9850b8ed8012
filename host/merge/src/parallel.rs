use serac_spark::Result;
use tokio::task::JoinSet;
use tracing::Instrument;

/// Runs each piece of work as a task of its own. The first failure ends them all.
pub async fn in_parallel<T: Send + 'static>(
    work: Vec<impl Future<Output = Result<T>> + Send + 'static>,
) -> Result<Vec<T>> {
    let mut tasks = JoinSet::new();
    for (index, piece) in work.into_iter().enumerate() {
        tasks.spawn(async move { piece.await.map(|result| (index, result)) }.in_current_span());
    }
    let mut results = Vec::new();
    while let Some(result) = tasks.join_next().await {
        results.push(result??);
    }
    results.sort_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

//! delta_kernel's engine, on Serac's storage.

use std::sync::Arc;

use delta_kernel::schema::SchemaRef;
use delta_kernel::{
    DeltaResult, DeltaResultIteratorStatic, Engine, EngineData, EvaluationHandler, FileDataReadResultIterator,
    FileMeta, JsonHandler, ParquetFooter, ParquetHandler, PredicateRef, StorageHandler,
};
use delta_kernel_default_engine::DefaultEngineBuilder;
use delta_kernel_default_engine::executor::tokio::TokioMultiThreadExecutor;
use object_store::ObjectStore;
use serac_lake::sizes::BATCH_ROWS;
use url::Url;

/// Its calls block, so they need a thread of their own.
#[derive(Clone)]
pub(super) struct TableEngine {
    inner: Arc<dyn Engine>,
    pub root: Url,
}

impl TableEngine {
    pub fn new(store: Arc<dyn ObjectStore>, root: Url) -> Self {
        let executor = Arc::new(TokioMultiThreadExecutor::new(tokio::runtime::Handle::current()));
        let batch_rows = std::num::NonZero::<usize>::MIN.saturating_add(BATCH_ROWS - 1);
        let inner = DefaultEngineBuilder::new(store).with_task_executor(executor).with_batch_size(batch_rows).build();
        Self { inner: Arc::new(inner), root }
    }

    /// A log may name any URL. The kernel would fetch a signed one by itself, and look for any other in this store.
    pub fn check_is_near(&self, file: &Url) -> DeltaResult<()> {
        let scheme = |url: &Url| url.scheme().trim_end_matches(['a', 'n']).to_string();
        if scheme(file) == scheme(&self.root) && file.authority() == self.root.authority() {
            return Ok(());
        }
        let place = format!("{}://{}", file.scheme(), file.host_str().unwrap_or_default());
        Err(delta_kernel::Error::unsupported(format!("a file in {place}, outside the table's own store")))
    }
}

impl Engine for TableEngine {
    fn evaluation_handler(&self) -> Arc<dyn EvaluationHandler> {
        self.inner.evaluation_handler()
    }

    fn storage_handler(&self) -> Arc<dyn StorageHandler> {
        self.inner.storage_handler()
    }

    fn json_handler(&self) -> Arc<dyn JsonHandler> {
        self.inner.json_handler()
    }

    fn parquet_handler(&self) -> Arc<dyn ParquetHandler> {
        Arc::new(self.clone())
    }
}

impl ParquetHandler for TableEngine {
    fn read_parquet_files(
        &self,
        files: &[FileMeta],
        schema: SchemaRef,
        predicate: Option<PredicateRef>,
    ) -> DeltaResult<FileDataReadResultIterator> {
        files.iter().try_for_each(|file| self.check_is_near(&file.location))?;
        self.inner.parquet_handler().read_parquet_files(files, schema, predicate)
    }

    fn read_parquet_footer(&self, file: &FileMeta) -> DeltaResult<ParquetFooter> {
        self.check_is_near(&file.location)?;
        self.inner.parquet_handler().read_parquet_footer(file)
    }

    fn write_parquet_file(&self, _: Url, _: DeltaResultIteratorStatic<Box<dyn EngineData>>) -> DeltaResult<()> {
        Err(delta_kernel::Error::unsupported("writing"))
    }
}

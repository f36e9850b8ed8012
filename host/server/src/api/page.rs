//! Lists, a page at a time.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::error::{ApiError, Result};
use crate::limits::PAGE_ITEMS;
use crate::store::Window;

const DEFAULT_ITEMS: usize = 100;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    /// The `next` of the page before.
    after: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Null on the last page.
    pub next: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Named {
    name: String,
}

impl Paging {
    /// It has room for one item more than the page, which shows whether another page follows.
    pub fn window(&self) -> Result<Window<'_>> {
        match self.limit.unwrap_or(DEFAULT_ITEMS) {
            limit @ 1..=PAGE_ITEMS => {
                Ok(Window { after: self.after.as_deref().unwrap_or_default(), limit: limit as i64 + 1 })
            }
            _ => Err(ApiError::malformed(format!("`limit` must be from 1 to {PAGE_ITEMS}"))),
        }
    }

    /// `items` begin where the window does.
    pub fn page<T>(&self, mut items: Vec<T>, key: impl Fn(&T) -> String) -> Page<T> {
        let limit = self.limit.unwrap_or(DEFAULT_ITEMS);
        let has_more = items.len() > limit;
        items.truncate(limit);
        Page { next: items.last().filter(|_| has_more).map(key), items }
    }

    pub fn page_of_names(&self, mut names: Vec<String>) -> Result<Page<Named>> {
        let after = self.window()?.after;
        names.retain(|name| name.as_str() > after);
        names.sort();
        Ok(self.page(names.into_iter().map(|name| Named { name }).collect(), |named| named.name.clone()))
    }
}

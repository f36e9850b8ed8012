mod current;
mod mirror;

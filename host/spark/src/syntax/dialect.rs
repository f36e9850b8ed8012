use sqlparser::ast::{BinaryOperator, Expr};
use sqlparser::dialect::{Dialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};

#[derive(Debug)]
pub(super) struct SparkDialect;

type Combine = fn(Box<Expr>, Box<Expr>) -> Expr;

macro_rules! supports {
    ($($feature:ident),+ $(,)?) => {
        $(fn $feature(&self) -> bool {
            true
        })+
    };
}

impl Dialect for SparkDialect {
    fn is_delimited_identifier_start(&self, c: char) -> bool {
        c == '`'
    }

    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_'
    }

    supports!(
        supports_bang_not_operator,
        supports_cte_without_as,
        supports_filter_during_aggregation,
        supports_group_by_expr,
        supports_group_by_with_modifier,
        supports_lambda_functions,
        supports_long_type_as_bigint,
        supports_map_literal_with_angle_brackets,
        supports_nested_comments,
        supports_select_wildcard_except,
        supports_string_literal_backslash_escape,
        supports_string_literal_concatenation,
        supports_struct_literal,
        supports_table_versioning,
        supports_values_as_table_factor,
    );

    /// sqlparser lets the right side of these operators swallow a following `AND` or `+`.
    fn parse_infix(&self, parser: &mut Parser, left: &Expr, precedence: u8) -> Option<Result<Expr, ParserError>> {
        use Keyword::{DISTINCT, DIV, FROM, IS, NOT};
        let comparison = self.prec_value(Precedence::Eq);
        let (build, precedence): (Combine, _) = if parser.parse_keyword(DIV) {
            (|left, right| Expr::BinaryOp { left, op: BinaryOperator::MyIntegerDivide, right }, precedence)
        } else if parser.parse_keywords(&[IS, DISTINCT, FROM]) {
            (Expr::IsDistinctFrom, comparison)
        } else if parser.parse_keywords(&[IS, NOT, DISTINCT, FROM]) {
            (Expr::IsNotDistinctFrom, comparison)
        } else {
            return None;
        };
        Some(parser.parse_subexpr(precedence).map(|right| build(Box::new(left.clone()), Box::new(right))))
    }
}

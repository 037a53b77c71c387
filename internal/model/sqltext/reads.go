package sqltext

import "strings"

// IsRead reports whether sql is known to change nothing, not even its session.
func (d Dialect) IsRead(sql string) bool {
	statements := d.Parse(sql)
	for _, s := range statements {
		if !d.isRead(s) {
			return false
		}
	}
	return len(statements) > 0 && !d.hidesCode(sql)
}

// hidesCode reports whether sql has a comment that MySQL executes.
func (d Dialect) hidesCode(sql string) bool {
	if d.mysqlGrammar && (strings.Contains(sql, "/*!") || strings.Contains(sql, "/*M!")) {
		for t := range d.Tokens(sql) {
			if t.Kind == Hint && t.Text[2] != '+' {
				return true
			}
		}
	}
	return false
}

func (d Dialect) isRead(s Statement) bool {
	switch s.Verb {
	case "SHOW":
		return !s.CallsUnknown()
	case "EXPLAIN", "DESCRIBE", "DESC":
		return s.Tokens.Index("analyze") < 0 && s.Tokens.Index("analyse") < 0
	}
	if s.Kind != Select {
		return false
	}
	for i, t := range s.Tokens {
		switch rest := s.Tokens[i+1:]; {
		case s.Tokens.At(i-1).Is(".") && !t.Is("nextval"):
		case t.Is("into", "nextval"),
			t.Is("for") && rest.At(0).Is("update", "share", "no", "key"),
			t.Is("value") && rest.StartsWith("for"), // NEXT or PREVIOUS
			t.Is("lock") && rest.StartsWith("in", "share"),
			t.Is("@") && d.mysqlGrammar && !rest.StartsWith("@") && !s.Tokens.At(i-1).Is("@"):
			return false
		case t.Is("@") && d.mysqlGrammar:
			if name, _ := systemVariable(s.Tokens[i:]); volatile[name] {
				return false
			}
		}
	}
	return !s.CallsUnknown()
}

// CallsUnknown reports whether a query calls a function that may do more than compute its result.
func (s Statement) CallsUnknown() bool { return len(s.unknownCalls()) > 0 }

// unknownCalls returns the indexes of the names of those functions.
func (s Statement) unknownCalls() (names []int) {
	var local map[string]int
	if s.Tokens.Index("with") >= 0 {
		local = s.LocalTables()
	}
	for i, inFrom := range s.Tokens.fromClauses() {
		t, before := s.Tokens[i], s.Tokens.At(i-1)
		if t.Kind != Word && t.Kind != QuotedName || !s.Tokens.At(i+1).Is("(") {
			continue
		}
		switch name := t.Name(); {
		case before.Is(".") && !s.Tokens.At(i-2).Is("pg_catalog", `"pg_catalog"`, "information_schema"):
			names = append(names, i)
		case pureFunctions[name], t.Kind == Word && beforeBrackets[name]:
		case before.Is("as"), before.Is(":") && s.Tokens.At(i-2).Is(":"): // an alias with its columns, or a type
		case before.Is(")") && inFrom, before.Is("with", "recursive", ",") && local[name] > t.At: // the same, with no AS
		default:
			names = append(names, i)
		}
	}
	return names
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// beforeBrackets are the keywords and types that a bracket may follow.
var beforeBrackets = wordSet(`select distinct distinctrow all any some from join straight_join lateral on using where and or xor not
	in exists between like ilike regexp rlike to escape case when then else by having limit offset first next union intersect except as
	materialized values over filter group rollup cube sets grouping array row index key partition against interval zone div mod
	operator columns for of is both leading trailing placing top tablesample system bernoulli repeatable separator sql_calc_found_rows
	char character varchar varying binary varbinary bit numeric decimal float time timestamp timestamptz datetime`)

// pureFunctions are the built-in functions, of either server, that change nothing. Those that tell of earlier
// statements (currval, last_insert_id, found_rows) or make an id are not among them: no reply to one holds twice.
var pureFunctions = wordSet(`
	count sum avg min max every bool_and bool_or bit_and bit_or bit_xor array_agg string_agg group_concat any_value
	std stddev stddev_pop stddev_samp variance var_pop var_samp corr covar_pop covar_samp mode percentile_cont percentile_disc
	row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value nth_value

	cast convert coalesce nullif ifnull isnull if nvl greatest least num_nulls num_nonnulls field elt find_in_set default
	text int2 int4 int8 float4 float8 bool name oid

	abs ceil ceiling floor round trunc truncate sign sqrt cbrt pow power exp ln log log2 log10 pi degrees radians
	sin cos tan cot asin acos atan atan2 width_bucket conv bin oct bit_count rand random

	lower upper lcase ucase initcap length char_length character_length octet_length bit_length concat concat_ws format
	substr substring substring_index mid left right trim ltrim rtrim btrim lpad rpad repeat space reverse replace translate overlay
	insert position strpos locate instr split_part starts_with strcmp ascii chr ord soundex quote quote_ident quote_literal
	quote_nullable normalize charset collation regexp_replace regexp_match regexp_matches regexp_like regexp_substr regexp_instr
	regexp_count regexp_split_to_array regexp_split_to_table md5 sha sha1 sha2 sha224 sha256 sha384 sha512 crc32 hashtext
	encode decode hex unhex to_hex to_base64 from_base64 convert_from convert_to bin_to_uuid uuid_to_bin
	inet_aton inet_ntoa inet6_aton inet6_ntoa host masklen network

	now current_date current_time current_timestamp localtime localtimestamp clock_timestamp statement_timestamp
	transaction_timestamp curdate curtime sysdate utc_date utc_time utc_timestamp unix_timestamp from_unixtime
	age date date_add date_sub adddate subdate addtime subtime datediff timediff timestampadd timestampdiff date_bin date_part
	date_trunc date_format time_format str_to_date extract timezone convert_tz to_char to_date to_number to_timestamp to_days
	from_days time_to_sec sec_to_time make_date make_time make_timestamp make_timestamptz make_interval makedate maketime
	year quarter month monthname week weekday weekofyear yearweek day dayname dayofmonth dayofweek dayofyear last_day
	hour minute second microsecond isfinite justify_days justify_hours justify_interval overlaps
	daterange tsrange tstzrange int4range int8range numrange isempty lower_inc upper_inc lower_inf upper_inf

	unnest generate_series generate_subscripts cardinality array_length array_lower array_upper array_ndims array_dims
	array_append array_prepend array_cat array_remove array_replace array_fill array_position array_positions
	array_to_string string_to_array string_to_table array_to_json row_to_json to_json to_jsonb
	json_agg jsonb_agg json_object_agg jsonb_object_agg json_arrayagg json_objectagg json_array json_object jsonb_object
	json_build_array jsonb_build_array json_build_object jsonb_build_object json_array_elements jsonb_array_elements
	json_array_elements_text jsonb_array_elements_text json_array_length jsonb_array_length json_each jsonb_each
	json_each_text jsonb_each_text json_extract_path jsonb_extract_path json_extract_path_text jsonb_extract_path_text
	json_object_keys jsonb_object_keys json_populate_record jsonb_populate_record json_populate_recordset
	jsonb_populate_recordset json_to_record jsonb_to_record json_to_recordset jsonb_to_recordset json_strip_nulls
	jsonb_strip_nulls json_typeof jsonb_typeof jsonb_set jsonb_insert jsonb_pretty jsonb_exists jsonb_exists_any jsonb_exists_all
	jsonb_path_exists jsonb_path_match jsonb_path_query jsonb_path_query_array jsonb_path_query_first
	json_extract json_unquote json_quote json_value json_query json_exists json_table json_contains json_contains_path
	json_overlaps json_search json_keys json_length json_depth json_type json_valid json_set json_insert json_replace
	json_remove json_merge_patch json_merge_preserve json_compact

	match to_tsvector to_tsquery plainto_tsquery phraseto_tsquery websearch_to_tsquery ts_rank ts_rank_cd ts_headline setweight
	similarity word_similarity unaccent levenshtein point st_astext st_asbinary st_asgeojson st_geomfromtext st_makepoint
	st_setsrid st_x st_y st_distance st_distance_sphere st_dwithin st_within st_contains st_intersects

	version database schema user current_user session_user current_schema current_schemas current_database current_setting
	format_type pg_typeof obj_description col_description shobj_description to_regclass to_regtype to_regproc to_regnamespace
	pg_get_expr pg_get_constraintdef pg_get_indexdef pg_get_viewdef pg_get_triggerdef pg_get_ruledef pg_get_partkeydef
	pg_get_functiondef pg_get_function_arguments pg_get_function_identity_arguments pg_get_function_result
	pg_get_serial_sequence pg_get_userbyid pg_table_is_visible pg_type_is_visible pg_function_is_visible
	pg_collation_is_visible pg_my_temp_schema pg_is_other_temp_schema pg_is_in_recovery pg_encoding_to_char
	pg_index_column_has_property pg_options_to_table pg_has_role has_table_privilege has_column_privilege
	has_any_column_privilege has_schema_privilege has_database_privilege has_sequence_privilege
	pg_relation_size pg_table_size pg_indexes_size pg_total_relation_size pg_database_size pg_column_size pg_size_pretty
	_pg_expandarray _pg_char_max_length _pg_numeric_precision _pg_numeric_scale _pg_datetime_precision _pg_truetypid _pg_truetypmod`)

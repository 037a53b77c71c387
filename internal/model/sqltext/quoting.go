package sqltext

import "regexp"

var (
	barePostgres = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`) // any other letter case needs its quotes
	bareMySQL    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)
)

// bare returns a quoted name as it could be written without its quotes, or "" if that would mean something else.
func (d Dialect) bare(ts Tokens, i int) string {
	name, before := ts[i].Name(), ts.At(i-1)
	lower, qualified := lowerASCII(name), before.Is(".")
	switch {
	case !d.mysqlGrammar && barePostgres.MatchString(name) && (qualified || !postgresKeywords[name] && !before.isValue()):
	case !d.mysqlGrammar || !bareMySQL.MatchString(name):
		return ""
	case qualified:
	case mysqlNeedsQuotes[lower], mysqlReserved[lower], before.isValue(), ts.At(i+1).Kind == String, ts.At(i+1).Is("(") && !before.Is("into", "table"):
		return ""
	}
	return name
}

var (
	// postgresKeywords are the reserved words, those of types and functions, and those that give a statement its structure.
	postgresKeywords = wordSet(`all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case cast char
		character check coalesce collate collation column concurrently constraint create cross current_catalog current_date current_role current_schema
		current_time current_timestamp current_user dec decimal default deferrable desc distinct do else end except exists extract false fetch float for
		foreign freeze from full grant greatest group grouping having ilike in initially inner inout int integer intersect interval into is isnull join
		json json_array json_arrayagg json_exists json_object json_objectagg json_query json_scalar json_serialize json_table json_value lateral leading
		least left like limit localtime localtimestamp merge_action national natural nchar none normalize not notnull null nullif numeric offset on only
		or order out outer overlaps overlay placing position precision primary real references returning right row select session_user setof similar
		smallint some substring symmetric system_user table tablesample then time timestamp to trailing treat trim true union unique user using values
		varchar variadic verbose when where window with xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot
		xmlserialize xmltable
		by conflict cube delete double escape filter insert locked materialized merge nothing nowait nulls over partition recursive rollup set share skip
		truncate unknown update varying within without zone`)

	// mysqlNeedsQuotes are the other words that MySQL or MariaDB reserves, or reads as more than a name.
	mysqlNeedsQuotes = wordSet(`accessible analyze array asensitive before call change condition continue cube cume_dist current_role cursor database databases
		day_hour day_microsecond day_minute day_second dec declare delete_domain_id dense_rank describe deterministic do_domain_ids each elseif empty enclosed
		end escape escaped exit explain fetch first_value float4 float8 fulltext function general generated get grant grouping groups hour_microsecond hour_minute
		hour_second ignore_domain_ids ignore_server_ids infile inout insensitive int1 int2 int3 int4 int8 io_after_gtids io_before_gtids iterate json_table kill lag
		last_value lateral lead leave linear lines load long longblob longtext loop manual master_bind master_demote_to_replica master_demote_to_slave
		master_heartbeat_period master_ssl_verify_server_cert maxvalue mediumblob mediumint mediumtext member middleint minute_microsecond minute_second modifies
		no_write_to_binlog nth_value ntile numeric of offset optimize optimizer_costs option optionally out outfile page_checksum parallel parse_vcol_expr
		percent_rank portion precision procedure purge qualify rank read_write reads real ref_system_id rename repeat require resignal return returning revoke row
		row_number rownum schema schemas second_microsecond sensitive show signal slow spatial specific sql sql_big_result sql_buffer_result sql_cache sql_no_cache
		sql_small_result sqlexception sqlstate sqlwarning ssl starting stats_auto_recalc stats_persistent stats_sample_pages stored sysdate system tablesample
		terminated tinyblob tinytext trigger undo unknown unlock usage varbinary varcharacter varying vector virtual while window year_month zerofill`)
)

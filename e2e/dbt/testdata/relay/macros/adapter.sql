{% macro relay__current_timestamp() %}now(){% endmacro %}

{% macro relay__list_schemas(database) %}
  {{ return(run_query("select schema_name from information_schema.schemata")) }}
{% endmacro %}

{% macro relay__list_relations_without_caching(schema) %}
  {{ return(run_query("select '" ~ schema.database ~ "' as db, table_name, table_schema, 'table' as kind "
    ~ "from information_schema.tables where table_schema = '" ~ schema.schema ~ "'")) }}
{% endmacro %}

{% macro relay__get_columns_in_relation(relation) %}
  {{ return(sql_convert_columns_in_relation(run_query("select column_name, column_type from (describe " ~ relation ~ ")"))) }}
{% endmacro %}

{# Each statement has a session of its own, so no table can be temporary. #}
{% macro relay__create_table_as(temporary, relation, sql) %}
  create or replace table {{ relation }} as ({{ sql }});
{% endmacro %}

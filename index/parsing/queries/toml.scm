(table . (_) @name) @class
(table_array_element . (_) @name) @class

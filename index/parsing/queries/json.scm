(pair key: (string (string_content) @name) value: [(object) (array)] @body) @class
(document (object (pair key: (string (string_content) @name)) @class) @transparent)

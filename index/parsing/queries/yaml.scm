(block_mapping_pair key: (_) @name value: (block_node) @body) @class
(stream (document (block_node (block_mapping (block_mapping_pair key: (_) @name) @class))))
[(document) (block_node) (block_mapping)] @transparent

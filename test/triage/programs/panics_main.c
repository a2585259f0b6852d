// Calls panics.rs.
int parse(void);

int main(void) { return parse(); }
